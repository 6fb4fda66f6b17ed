//! Change sets and consent.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use holdpoint_protocol::reply::Code;
use holdpoint_store::{ChangeSet, Pending};

fn writing(files: &[(&Path, &str)]) -> ChangeSet {
    let mut changes = ChangeSet::default();
    for (path, text) in files {
        changes
            .propose(path, Some(text.as_bytes().to_vec()))
            .unwrap();
    }
    changes
}

#[test]
fn one_consent_applies_once_and_keeps_modes_and_links() {
    let scratch = tempfile::tempdir().unwrap();
    let [script, link, new] = ["run.sh", "link", "out/new"].map(|it| scratch.path().join(it));
    fs::write(&script, "one\r\ntwo\r\n").unwrap();
    fs::set_permissions(&script, Permissions::from_mode(0o751)).unwrap();
    symlink(&script, &link).unwrap();
    let changes = writing(&[(&link, "one\r\n2\r\n"), (&new, "hello\n")]);
    assert!(
        changes
            .diff()
            .contains("@@ -1,2 +1,2 @@\n one\r\n-two\r\n+2\r\n--- /dev/null\n")
    );

    let mut pending = Pending::default();
    pending.offer(changes);
    pending.consent().unwrap();
    assert_eq!(pending.consent().unwrap_err().code, Code::NothingPending);
    assert_eq!(fs::read_to_string(&script).unwrap(), "one\r\n2\r\n");
    assert_eq!(
        fs::metadata(&script).unwrap().permissions().mode() & 0o777,
        0o751
    );
    assert!(link.is_symlink() && new.is_file());
}

#[test]
fn a_file_that_appeared_since_the_preview_stops_every_write() {
    let scratch = tempfile::tempdir().unwrap();
    let [first, second] = ["first", "second"].map(|it| scratch.path().join(it));
    fs::write(&first, "old").unwrap();
    let changes = writing(&[(&first, "new"), (&second, "new")]);
    fs::write(&second, "").unwrap();

    let reply = changes.apply().unwrap_err();
    assert_eq!(reply.code, Code::ChangedSincePreview);
    assert!(
        reply
            .message
            .ends_with("second changed since this preview — nothing was applied")
    );
    assert_eq!(fs::read_to_string(&first).unwrap(), "old");
}
