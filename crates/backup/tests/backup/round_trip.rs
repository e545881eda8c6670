//! Random objects come back as they went in. The seeds are fixed, so a failure repeats.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::scratch::{Scratch, values};

const AWKWARD: [&str; 16] = [
    "0644",
    "yes",
    "1e3",
    "2024-01-02",
    "",
    "~",
    "<<",
    "items",
    "a\n---\n# end: b\r\n",
    "\n# ferry-backup-format: 9\n",
    "\u{0}\u{7f}\u{85}\u{2028}\u{feff}",
    "😀é",
    "../x",
    "A",
    "a",
    " \"\\\t",
];

fn string(rng: &mut Rng) -> String {
    if rng.bool() {
        AWKWARD[rng.usize(..AWKWARD.len())].to_owned()
    } else {
        (0..rng.u8(..9)).map(|_| rng.char(..)).collect()
    }
}

fn value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => [json!(null), json!(true), json!(i64::MIN), json!(i64::MAX), json!(u64::MAX), json!(f64::MAX)]
            [rng.usize(..6)]
        .clone(),
        1 => rng.i64(..).into(),
        // Small whole floats come back as integers, which is how an API server sends them.
        2 => Some(f64::from_bits(rng.u64(..))).filter(|float| float.fract() != 0.0 || float.abs() > 1e16).into(),
        3 => rng.f64().into(),
        4 | 5 => string(rng).into(),
        6 | 7 => (0..rng.u8(..5)).map(|_| value(rng, depth - 1)).collect(),
        _ => Value::Object((0..rng.u8(..5)).map(|_| (string(rng), value(rng, depth - 1))).collect()),
    }
}

#[test]
fn random_objects_keep_their_exact_values() {
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let objects: Vec<_> = (0..rng.u8(1..8))
            .map(|index| {
                let metadata = json!({"name": format!("{index}{}", string(rng).repeat(rng.usize(..40)))});
                json!({"apiVersion": "a.io/v1", "kind": "A", "metadata": metadata, "spec": value(rng, 4), "items": value(rng, 2)})
            })
            .collect();
        let scratch = Scratch::with(&objects);
        let backup = scratch.read();
        assert_eq!(backup.problems, [], "seed {seed}");
        assert_eq!(values(&backup), objects, "seed {seed}");

        // Joined as clusterctl joins them, the files go through the YAML reader.
        let texts: Vec<_> = scratch.files().iter().map(|file| scratch.take(file)).collect();
        scratch.put("all.yaml", format!("---\n{}", texts.join("---\n")));
        let backup = scratch.read();
        assert!(backup.origin.is_some());
        assert_eq!(backup.problems, [], "seed {seed}");
        assert_eq!(values(&backup), objects, "seed {seed}");
    }
}
