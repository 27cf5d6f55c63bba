//! Servers that are not Drover.

use std::{
    net::Ipv4Addr,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    extract::Request,
    response::{IntoResponse, Response},
};
use tokio::{
    net::{TcpListener, TcpSocket},
    runtime::{Builder, Runtime},
};

/// Answers with a function of the request, until it is dropped.
pub(crate) struct Mock {
    pub(crate) address: String,
    requests: Arc<Mutex<Vec<String>>>,
    _runtime: Runtime,
}

impl Mock {
    pub(crate) fn start(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let (requests, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(answer));
        let log = requests.clone();
        let routes = Router::new().fallback(async move |request: Request| {
            log.lock().unwrap().push(format!("{} {}", request.method(), request.uri()));
            answer(&request)
        });
        runtime.spawn(async { axum::serve(listener, routes).await });
        Self { address, requests, _runtime: runtime }
    }

    pub(crate) fn always(answer: impl IntoResponse + Clone + Send + Sync + 'static) -> Self {
        Self::start(move |_| answer.clone().into_response())
    }

    /// Such as `GET /v1/jobs?namespace=*`.
    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

/// A port that refuses connections. It is held, so that nothing else can come to listen there.
pub(crate) struct Nobody {
    pub(crate) address: String,
    _socket: TcpSocket,
}

impl Nobody {
    pub(crate) fn new() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        Self { address: format!("http://{}", socket.local_addr().unwrap()), _socket: socket }
    }
}
