//! Draws times as bars, in SVG.

const WIDTH: f64 = 720.0;
const ROW: f64 = 26.0;
const NAMES: f64 = 110.0;
const LONGEST_BAR: f64 = 530.0;

/// The seconds of each tool in one setting.
pub struct Group {
    pub title: String,
    pub bars: Vec<(&'static str, f64)>,
}

pub fn bars(groups: &[Group]) -> String {
    let longest = groups.iter().flat_map(|group| &group.bars).map(|(_, seconds)| *seconds).fold(0.0, f64::max);
    let (mut shapes, mut y) = (Vec::new(), 0.0);
    for Group { title, bars } in groups {
        y += ROW + 4.0;
        shapes.push(format!(r#"<text x="12" y="{y}" font-weight="bold">{title}</text>"#));
        for &(name, seconds) in bars {
            y += ROW;
            let (length, colour) =
                (seconds / longest * LONGEST_BAR, if name == "ferry" { "#0b6bcb" } else { "#9aa4ae" });
            shapes.extend([
                format!(r#"<text x="{}" y="{y}" text-anchor="end">{name}</text>"#, NAMES - 8.0),
                format!(r#"<rect x="{NAMES}" y="{}" width="{length:.1}" height="18" fill="{colour}"/>"#, y - 14.0),
                format!(r#"<text x="{:.1}" y="{y}">{seconds:.1} s</text>"#, NAMES + length + 8.0),
            ]);
        }
    }
    let size = format!(r#"width="{WIDTH}" height="{}""#, y + ROW);
    let head = format!(r#"<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">"#);
    format!("{head}\n<rect {size} fill=\"white\"/>\n{}\n</svg>\n", shapes.join("\n"))
}
