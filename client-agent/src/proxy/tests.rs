//! Real proxies on loopback, with an authority of the test's own.

use std::net::SocketAddr;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    runtime::Handle,
};

use super::{
    Proxy,
    papers::{self, Identity, Outlet, Plan, Routes},
};

const WEB: &str = "web.service.drover";

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority() -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

fn identity(name: &str, signer: &Authority, trusted: &Authority) -> Identity {
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, signer).unwrap();
    let (certificate, authority) = (certificate.der().to_vec(), trusted.der().to_vec());
    Identity { key: key.serialize_der(), certificate, authority, renew_at: Default::default() }
}

struct Running {
    folder: TempDir,
    inlet: SocketAddr,
    outlet: SocketAddr,
}

/// It has `web` as its upstream, and serves it too: with `word` and then an echo, or else not at all.
async fn proxy(identity: Identity, word: Option<&'static str>) -> Running {
    let (folder, service) = (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    papers::write(folder.path(), &identity).unwrap();
    let plan = Plan {
        namespace: Default::default(),
        port: 0,
        inlets: [(
            WEB.to_owned(),
            if word.is_some() { service.local_addr().unwrap() } else { ([127, 0, 0, 1], 0).into() },
        )]
        .into(),
        outlets: vec![Outlet { name: WEB.to_owned(), address: ([127, 0, 0, 1], 0).into() }],
    };
    let proxy = Proxy::bind(folder.path(), plan, Handle::current()).await.unwrap();
    let [inlet, outlet] =
        [0, 1].map(|n| ([127, 0, 0, 1], proxy.gates[n].listener.local_addr().unwrap().port()).into());
    tokio::spawn(async move { proxy.serve().await });
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = service.accept().await {
            let mut heard = String::new();
            stream.read_to_string(&mut heard).await.unwrap();
            stream.write_all(format!("{} {heard}", word.unwrap()).as_bytes()).await.unwrap();
        }
    });
    Running { folder, inlet, outlet }
}

impl Running {
    fn route(&self, peers: &[&Self]) {
        papers::write(self.folder.path(), &Routes(vec![peers.iter().map(|it| it.inlet).collect()])).unwrap();
    }
}

/// The answer comes only after our half of the connection has closed.
async fn exchange(address: SocketAddr) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(address).await.unwrap(), Vec::new());
    stream.write_all(b"hello").await.unwrap();
    let _ = stream.shutdown().await;
    let _ = stream.read_to_end(&mut answer).await;
    String::from_utf8_lossy(&answer).into_owned()
}

#[tokio::test]
async fn calls_go_to_each_instance_in_turn_and_follow_the_routes() {
    let ours = authority();
    let [caller, a, b] = [("client.service.drover", None), (WEB, Some("a")), (WEB, Some("b"))]
        .map(|(name, word)| proxy(identity(name, &ours, &ours), word));
    let (caller, a, b) = (caller.await, a.await, b.await);
    caller.route(&[&a, &b]);
    let mut answers = [exchange(caller.outlet).await, exchange(caller.outlet).await];
    answers.sort();
    assert_eq!(answers, ["a hello", "b hello"]);
    caller.route(&[&b]);
    assert_eq!([exchange(caller.outlet).await, exchange(caller.outlet).await], ["b hello"; 2]);
}

#[tokio::test]
async fn a_deaf_instance_another_service_and_an_impostor_are_passed_over() {
    let (ours, theirs) = (authority(), authority());
    let caller = proxy(identity("client.service.drover", &ours, &ours), None).await;
    let deaf = proxy(identity(WEB, &ours, &ours), None).await;
    let other = proxy(identity("other.service.drover", &ours, &ours), Some("other")).await;
    let impostor = proxy(identity(WEB, &theirs, &ours), Some("impostor")).await;
    let genuine = proxy(identity(WEB, &ours, &ours), Some("genuine")).await;
    for unfit in [&deaf, &other, &impostor] {
        caller.route(&[unfit, &genuine]);
        assert_eq!([exchange(caller.outlet).await, exchange(caller.outlet).await], ["genuine hello"; 2]);
    }
}

#[tokio::test]
async fn a_caller_needs_a_certificate_of_the_cluster_and_a_new_one_counts_at_once() {
    let (ours, theirs) = (authority(), authority());
    let web = proxy(identity(WEB, &ours, &ours), Some("web")).await;
    assert!(!exchange(web.inlet).await.contains("web"));
    let caller = proxy(identity("client.service.drover", &theirs, &ours), None).await;
    caller.route(&[&web]);
    assert_eq!(exchange(caller.outlet).await, "");
    papers::write(caller.folder.path(), &identity("client.service.drover", &ours, &ours)).unwrap();
    assert_eq!(exchange(caller.outlet).await, "web hello");
}
