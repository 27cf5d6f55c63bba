//! Downloads.

use axum::{http::StatusCode, response::IntoResponse};

use crate::cluster::yard::{IDLE, Yard, job};
use crate::{
    cluster::harness::{Setup, lacks_program},
    support::mock::Mock,
};

/// Serves the site's folder.
fn serve(yard: &Yard) -> Mock {
    let folder = yard.site.path("");
    Mock::start(move |request| {
        std::fs::read(folder.join(&request.uri().path()[1..]))
            .map_err(|_| StatusCode::NOT_FOUND)
            .into_response()
    })
}

fn artifact(source: &str, destination: &str) -> String {
    format!("artifact {{\nsource = {source:?}\ndestination = {destination:?}\n}}\n")
}

#[test]
fn files_archives_and_repositories_arrive_once() {
    let Some(yard) = Yard::open().filter(|_| !lacks_program("git")) else { return };
    let web = serve(&yard);
    yard.sh("mkdir -p src/in; printf a >src/in/f; ln -s f src/in/link; tar -czf a.tgz src; busybox bzip2 <src/in/f >f.bz2; cd src
        git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm one; git tag v1; printf b >in/f
        git -c user.name=t -c user.email=t@example.com commit -qam two; git update-server-info");
    let (at, sum) = (&web.address, yard.sh("sha256sum a.tgz | head -c 64"));
    let artifacts = [
        artifact(&format!("{at}/a.tgz//src/in?checksum=sha256:{sum}"), "local/tar"),
        artifact(&format!("{at}/f.bz2"), "local"),
        artifact(&format!("git::{at}/src/.git?ref=v1"), "local/git"),
    ];
    yard.run(&job(
        "j",
        &yard.task("docker", &format!("cd /local; cat tar/link f git/in/f; {IDLE}"), &artifacts.concat()),
    ));
    yard.await_log("j", "docker", "aaa");
    let requests = web.requests();
    yard.drover("alloc restart j");
    yard.await_log("j", "docker", "aaaaaa");
    assert_eq!(web.requests(), requests);
    yard.finish();
}

#[test]
fn a_bad_artifact_says_why_and_writes_nowhere_else() {
    let Some(yard) =
        Yard::with(Setup { agent_flags: "--docker=false --artifact-limit-mb 1", ..Setup::SMALL })
    else {
        return;
    };
    let web = serve(&yard);
    yard.sh("echo >f; tar -Pcf up.tar --transform 's,^,../../../../../escaped-,' f; ln -s $SITE out; tar -cf link.tar out; head -c 9M /dev/zero | gzip >big.gz");
    let cases = [
        ("none", "404"),
        ("f?checksum=md5:00000000000000000000000000000000", "its checksum is"),
        ("up.tar", "leads out of the archive"),
        ("link.tar", "leads out of the allocation"),
        ("big.gz", "larger than the limit of 1 MiB"),
    ];
    for (number, (file, cause)) in cases.into_iter().enumerate() {
        let name = format!("j{number}");
        yard.submit(&job(
            &name,
            &yard.task("exec", IDLE, &artifact(&format!("{}/{file}", web.address), "local")),
        ));
        yard.await_event(&name, "exec", cause);
    }
    assert_eq!(yard.sh("find . -name 'escaped-*' -o -path '*/local/*'"), "");
    yard.finish();
}
