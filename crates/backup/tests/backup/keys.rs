//! Keys as people save and type them.

use ferry_backup::{Identities, Recipients, unpack};

use crate::{
    archives::{identities, key_pair, packed},
    scratch::Scratch,
};

#[test]
fn a_key_file_may_come_from_any_editor() {
    let (public, private) = key_pair();
    let archive = packed(std::slice::from_ref(&public));
    let saved = |text: &str| {
        let utf_16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let texts = [text.replace('\n', "\r\n"), text.replace('\n', "\r"), text.replace('\n', " \n\n\t")];
        texts.map(String::into_bytes).into_iter().chain([format!("\u{feff}{text}").into_bytes(), utf_16])
    };
    for file in saved(&private) {
        assert!(unpack("x", &archive[..], &identities(file).unwrap(), false).unwrap().encrypted);
    }
    let scratch = Scratch::empty();
    for file in saved(&format!("# the team\n{public} # on call\n")) {
        scratch.put("team", file);
        assert_eq!(Recipients::listed_in(&scratch.path().join("team")).unwrap(), [public.as_str()]);
    }
}

#[test]
fn a_key_in_the_wrong_place_is_named_and_never_shown() {
    let (public, private) = key_pair();
    let secret = private.lines().last().unwrap();
    let scratch = Scratch::empty();
    let listed = |text: &str| {
        scratch.put("team", text);
        Recipients::listed_in(&scratch.path().join("team")).unwrap_err()
    };
    let hybrid = age::pq::Identity::generate().to_public().to_string();
    for (error, expected) in [
        (Recipients::parse(&[public.clone(), secret.into()]).unwrap_err(), "recipient 2 is a private key"),
        (Recipients::parse(&[String::new()]).unwrap_err(), "recipient 1 is no age public key"),
        (Recipients::parse(&[public.clone(), hybrid]).unwrap_err(), "cannot be mixed"),
        (Recipients::parse(&vec![public.clone(); 51]).unwrap_err(), "more than 50"),
        (listed(&private), "is a private key"),
        (listed("# nobody\n"), "holds no key"),
        (identities(&public).unwrap_err(), "is a public key"),
        (identities(&private[..private.len() - 2]).unwrap_err(), "line 2 of"),
        (Identities::read(&[secret]).unwrap_err(), "give a path"),
    ] {
        let message = error.to_string();
        assert!(message.contains(expected) && !message.contains(&secret[16..40]), "{message}");
    }
}
