//! Getting an image, with the job's credentials or the node's.

use std::{collections::BTreeMap, fs, path::Path, time::Duration};

use base64::prelude::{BASE64_STANDARD, Engine};
use bollard::{auth::DockerCredentials, query_parameters::CreateImageOptions};
use drover_jobspec::driver::Image;
use futures_util::StreamExt;
use serde::Deserialize;
use tokio::time::{Instant, timeout};

use super::{Docker, Error, QUICK};

/// A task keeps few events, so progress must not crowd out the rest.
const PROGRESS_PAUSE: Duration = Duration::from_secs(15);

type Tell<'a> = &'a (dyn Fn(String) + Sync);

/// What `docker login` writes.
#[derive(Deserialize)]
struct Logins {
    #[serde(default)]
    auths: BTreeMap<String, Login>,
}

#[derive(Deserialize)]
struct Login {
    auth: Option<String>,
    identitytoken: Option<String>,
}

impl Docker {
    /// Pulls it if it is missing or may be out of date, and tells how that goes.
    pub(crate) async fn provide(
        &self,
        image: &Image,
        auth_file: Option<&Path>,
        tell: Tell<'_>,
    ) -> Result<(), Error> {
        let is_here = match self.call(QUICK, self.client()?.inspect_image(&image.name)).await {
            Err(Error::NotFound(_)) => false,
            found => found.map(|_| true)?,
        };
        if is_here && !image.force_pull && !image.floats() {
            return Ok(());
        }
        tell(format!("Downloading image {}", image.name));
        let pulled = timeout(image.pull_timeout, self.pull(image, auth_file, tell)).await;
        let too_slow = || {
            Error::Refused(format!("it took longer than the image_pull_timeout of {:?}", image.pull_timeout))
        };
        match pulled.unwrap_or_else(|_| Err(too_slow())) {
            Err(error) if is_here && !image.force_pull => {
                tell(format!("Using this node's copy of {}, since the pull failed: {error}", image.name));
                Ok(())
            }
            outcome => outcome,
        }
    }

    async fn pull(&self, image: &Image, auth_file: Option<&Path>, tell: Tell<'_>) -> Result<(), Error> {
        let credentials = match (&image.credentials, auth_file) {
            (Some(own), _) => Some(DockerCredentials {
                username: Some(own.username.clone()),
                password: Some(own.password.clone()),
                serveraddress: own.server.clone().or(Some(image.registry().to_owned())),
                ..Default::default()
            }),
            (None, Some(file)) => match login(file, image.registry()) {
                Err(_) if image.auth_soft_fail => None,
                found => found
                    .map_err(|cause| Error::Refused(format!("can't read {}: {cause}", file.display())))?,
            },
            (None, None) => None,
        };
        let (client, options) = (
            self.client()?,
            CreateImageOptions { from_image: Some(image.name.clone()), ..Default::default() },
        );
        let mut news = client.create_image(Some(options), None, credentials).boxed();
        let (mut layers, mut told) = (BTreeMap::new(), Instant::now());
        while let Some(item) = news.next().await {
            let item = item.map_err(|error| self.explain(error))?;
            if let Some(bytes) =
                item.progress_detail.filter(|_| item.status.as_deref() == Some("Downloading"))
            {
                layers.insert(item.id, [bytes.current, bytes.total].map(|it| it.unwrap_or(0)));
            }
            if told.elapsed() > PROGRESS_PAUSE {
                let [done, all] =
                    [0, 1].map(|part| layers.values().map(|it| it[part]).fold(0, i64::saturating_add) >> 20);
                tell(format!("Downloading image {}: {done} of {all} MiB", image.name));
                told = Instant::now();
            }
        }
        Ok(())
    }
}

fn login(file: &Path, registry: &str) -> std::io::Result<Option<DockerCredentials>> {
    let is_its = |key: &str| {
        let host = key.rsplit("://").next().and_then(|rest| rest.split('/').next()).unwrap_or_default();
        host.trim_start_matches("index.") == registry
    };
    let Logins { auths } = serde_json::from_slice(&fs::read(file)?)?;
    let Some((key, Login { auth, identitytoken })) = auths.into_iter().find(|(key, _)| is_its(key)) else {
        return Ok(None);
    };
    let pair = BASE64_STANDARD.decode(auth.unwrap_or_default()).map_err(std::io::Error::other)?;
    let (username, password) = String::from_utf8_lossy(&pair)
        .split_once(':')
        .map(|(name, word)| (name.to_owned(), word.to_owned()))
        .unzip();
    Ok(Some(DockerCredentials {
        username,
        password,
        identitytoken,
        serveraddress: Some(key),
        ..Default::default()
    }))
}
