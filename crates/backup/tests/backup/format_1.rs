//! The fixture is a backup as the first release wrote it. Never regenerate it: every release has to open it.

use std::path::Path;

use ferry_backup::read;

use crate::scratch::values;

#[test]
fn a_backup_in_format_1_opens_whole() {
    let backup = read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1"), false).unwrap();
    assert_eq!(backup.problems, []);

    let objects: Vec<_> = backup.objects.iter().map(|object| (object.id.to_string(), object.paused_before)).collect();
    let expected = [
        ("Secret fixture/running-kubeconfig", false),
        ("Cluster fixture/held", true),
        ("Cluster fixture/running", false),
        ("ClusterClass fixture/small", false),
        ("Machine fixture/running-0", false),
        ("DevClusterTemplate fixture/small", false),
    ];
    assert_eq!(objects, expected.map(|(id, paused)| (id.to_owned(), paused)));
    let values = values(&backup);
    assert_eq!(values[4]["metadata"]["ownerReferences"][0]["uid"], values[2]["metadata"]["uid"]);

    let origin = backup.origin.unwrap();
    assert_eq!((origin.cluster.as_str(), origin.contract.as_str()), ("fixture-management", "v1beta2"));
    assert_eq!(origin.namespaces, ["fixture"]);
    assert_eq!(origin.providers[0].kind, "CoreProvider");
}
