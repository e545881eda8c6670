use super::*;

fn expand(text: &str) -> String {
    let values = [("V", "one.two.one"), ("UPPER", "ÄB"), ("EMPTY", ""), ("ROLE", "arn:aws:iam::1:role/x")];
    let lookup = |name: &str| values.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string());
    Template::parse(text).unwrap().expand(&lookup)
}

#[test]
fn each_form_gives_what_it_gives_in_clusterctl() {
    for (text, expected) in [
        ("${V} ${ V } ${V }", "one.two.one one.two.one one.two.one"),
        ("${V:=x} ${EMPTY:=x} ${UNSET:-x} ${UNSET=x} ${UNSET:?x} ${UNSET:+x}", "one.two.one x x x x x"),
        (r#"${UNSET:=:8443} ${UNSET:=""} ${UNSET:=a$$b\/}"#, r#":8443 "" a$$b\/"#),
        ("${UNSET:=<${EMPTY:=${UPPER}}>}", "<ÄB>"),
        ("${ROLE/#arn/example.com/role-arn: arn}", "example.com/role-arn: arn:aws:iam::1:role/x"),
        ("[${UNSET/#arn/key: arn}] ${V/#two/x} ${V/#one/}", "[] one.two.one one.two.one"),
        ("${V/one/1} ${V//one/1} ${V/%one/1} ${V//./}", "1.two.one 1.two.1 one.two.1 onetwoone"),
        (r"${ROLE/role\/x/y}", "arn:aws:iam::1:y"),
        ("${V^} ${V^^} ${UPPER,} ${UPPER,,} ${EMPTY^}", "One.two.one ONE.TWO.ONE äB äb "),
        ("${V#*.} ${V##*.} ${V%.*} ${V%%.*} ${V#x}", "two.one one one.two one one.two.one"),
        ("${V#[m-p]?e}", ".two.one"),
        ("${V:4} ${V:4:3} ${V:99} ${V:x} ${#V}", "two.one two  one.two.one 11"),
        (r"$$ $${V} $V $(V) $$$$ \\ ä$", r"$ ${V} $V $(V) $$ \\ ä$"),
    ] {
        assert_eq!(expand(text), expected, "{text}");
    }
}

#[test]
fn a_variable_is_required_unless_its_first_reference_has_an_argument() {
    let template = Template::parse("${B} ${B:=x} ${C:=x} ${C} ${A:=} ${D/#a/b} ${E^^} ${F:=${G}}").unwrap();
    assert_eq!(template.required(), ["A", "B", "E"]);
    assert_eq!(template.names().last(), Some(&"G"));
}

#[test]
fn an_unknown_form_is_refused_with_the_line_where_it_starts() {
    let endless = "${A:=".repeat(100_000);
    for form in ["${}", "${V-x}", "${V", "${V:=x\n\n", "${V/a}", "${a.b}", "${ V:=x", &endless] {
        let error = Template::parse(&format!("${{FINE}}\nä: {form}\nlast")).err();
        assert_eq!(error, Some(Error::Substitution { line: 2 }), "{form:.20}");
    }
}
