//! What the Engine says of its own networks.

use std::net::{IpAddr, Ipv4Addr};

use bollard::{models::IpamConfig, query_parameters::InspectNetworkOptions};

use super::{Docker, Error, QUICK};

impl Docker {
    /// `None` for a container on another's network, or on the host's.
    pub(crate) async fn address_of(&self, id: &str) -> Result<Option<IpAddr>, Error> {
        let networks =
            self.inspect(id).await?.network_settings.and_then(|it| it.networks).unwrap_or_default();
        Ok(networks.into_values().filter_map(|endpoint| endpoint.ip_address?.parse().ok()).min())
    }

    /// The device and the gateway of a network that is a bridge to the host. Other kinds have none.
    pub(crate) async fn bridge_of(&self, network: &str) -> Result<Option<(String, Ipv4Addr)>, Error> {
        let found = match self
            .call(QUICK, self.client()?.inspect_network(network, None::<InspectNetworkOptions>))
            .await
        {
            // Creating the container will say so.
            Err(Error::NotFound(_)) => return Ok(None),
            found => found?,
        };
        if found.driver.as_deref() != Some("bridge") || found.internal == Some(true) {
            return Ok(None);
        }
        let named = found.options.and_then(|mut options| options.remove("com.docker.network.bridge.name"));
        let device = named.or_else(|| Some(format!("br-{}", found.id?.get(..12)?)));
        Ok(device.zip(found.ipam.and_then(|ipam| ipam.config?.iter().find_map(gateway))))
    }
}

/// The daemon may leave it unsaid, and it is then the subnet's first address.
fn gateway(range: &IpamConfig) -> Option<Ipv4Addr> {
    let first = || {
        let base: Ipv4Addr = range.subnet.as_ref()?.split('/').next()?.parse().ok()?;
        Some(Ipv4Addr::from_bits(base.to_bits() | 1))
    };
    range.gateway.as_ref().and_then(|gateway| gateway.parse().ok()).or_else(first)
}
