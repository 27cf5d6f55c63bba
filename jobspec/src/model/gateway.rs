//! The `gateway` block: a way into, out of or between meshes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    FreeForm, GoDuration, Labels,
    draft::Draft,
    schema::{Block, Shape, Shaped},
    view::{View, Viewed},
};

blocks! {
    pub struct Gateway {
        proxy: Option<GatewayProxy> as "Proxy";
        ingress: Option<Ingress> as "Ingress";
        terminating: Option<Terminating> as "Terminating";
        mesh: Option<Mesh> as "Mesh";
    }

    pub struct GatewayProxy {
        connect_timeout: GoDuration as "ConnectTimeout" = GoDuration::from_secs(5);
        envoy_gateway_bind_tagged_addresses: bool as "EnvoyGatewayBindTaggedAddresses";
        envoy_gateway_bind_addresses: BTreeMap<String, BindAddress> as "EnvoyGatewayBindAddresses";
        envoy_gateway_no_default_bind: bool as "EnvoyGatewayNoDefaultBind";
        envoy_dns_discovery_type: String as "EnvoyDNSDiscoveryType";
        config: FreeForm as "Config";
    }

    pub struct BindAddress {
        name: String as "Name" in label;
        address: String as "Address";
        port: i64 as "Port";
    }

    pub struct Ingress {
        tls: Option<GatewayTls> as "TLS";
        listeners: Vec<Listener> as "Listeners" in "listener";
    }

    pub struct GatewayTls {
        enabled: bool as "Enabled";
        tls_min_version: String as "TLSMinVersion";
        tls_max_version: String as "TLSMaxVersion";
        cipher_suites: Vec<String> as "CipherSuites";
        sds: Option<Sds> as "SDS";
    }

    pub struct Sds {
        cluster_name: String as "ClusterName";
        cert_resource: String as "CertResource";
    }

    pub struct Listener {
        port: i64 as "Port";
        protocol: String as "Protocol" = "tcp".into();
        services: Vec<IngressService> as "Services" in "service";
    }

    pub struct IngressService {
        name: String as "Name";
        hosts: Vec<String> as "Hosts";
        tls: Option<GatewayTls> as "TLS";
        request_headers: Option<HeaderChanges> as "RequestHeaders";
        response_headers: Option<HeaderChanges> as "ResponseHeaders";
        max_connections: i64 as "MaxConnections";
        max_pending_requests: i64 as "MaxPendingRequests";
        max_concurrent_requests: i64 as "MaxConcurrentRequests";
    }

    pub struct HeaderChanges {
        add: Labels as "Add";
        set: Labels as "Set";
        remove: Vec<String> as "Remove";
    }

    pub struct Terminating {
        services: Vec<LinkedService> as "Services" in "service";
    }

    pub struct LinkedService {
        name: String as "Name";
        ca_file: String as "CAFile";
        cert_file: String as "CertFile";
        key_file: String as "KeyFile";
        sni: String as "SNI";
    }
}

/// Has no settings: its presence makes a gateway a mesh gateway.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mesh {}

const MESH: &Block = &Block { name: "Mesh", fields: &[] };

impl Shaped for Mesh {
    const SHAPE: Shape = Shape::Block(MESH);

    fn from_draft(_: &Draft) -> Self {
        Self {}
    }
}

impl Viewed for Mesh {
    fn view(&self) -> View<'_> {
        View::Block(MESH, Vec::new())
    }
}
