//! The web server that the examples run, so that they need no other program.

use std::{io::Write, net::SocketAddr};

use axum::{Router, http::Uri, routing::get};
use tokio::net::TcpListener;

use crate::outcome::{Error, Exit};

#[derive(clap::Args)]
pub(crate) struct Hello {
    /// Where to listen
    address: SocketAddr,
    /// The answer to every request
    text: String,
}

impl Hello {
    pub(crate) async fn execute(self) -> Result<Exit, Error> {
        let Self { address, text } = self;
        let failed = |source| Error::Listen { address, source };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let _ = writeln!(std::io::stdout(), "Listening on http://{address}");
        let answer = get(async move |uri: Uri| {
            let _ = writeln!(std::io::stdout(), "GET {uri}");
            text + "\n"
        });
        axum::serve(listener, Router::new().fallback(answer)).await.map_err(failed)?;
        Ok(Exit::Success)
    }
}
