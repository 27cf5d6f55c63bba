//! The `connect` block: a service's place in a mesh.

use super::{FreeForm, Gateway, GoDuration, Identity, Labels, LogConfig, Resources, VolumeMount};

blocks! {
    pub struct Connect {
        native: bool as "Native";
        gateway: Option<Gateway> as "Gateway";
        sidecar_service: Option<SidecarService> as "SidecarService";
        sidecar_task: Option<SidecarTask> as "SidecarTask";
    }

    pub struct SidecarService {
        tags: Vec<String> as "Tags";
        port: String as "Port";
        proxy: Option<Proxy> as "Proxy";
        disable_default_tcp_check: bool as "DisableDefaultTCPCheck";
        meta: Labels as "Meta";
    }

    pub struct SidecarTask {
        name: String as "Name";
        driver: String as "Driver";
        user: String as "User";
        config: FreeForm as "Config";
        env: Labels as "Env";
        resources: Resources as "Resources";
        meta: Labels as "Meta";
        kill_timeout: GoDuration as "KillTimeout" = GoDuration::from_secs(5);
        log_config: LogConfig as "LogConfig" in "logs";
        shutdown_delay: GoDuration as "ShutdownDelay";
        kill_signal: String as "KillSignal";
        volume_mounts: Vec<VolumeMount> as "VolumeMounts" in "volume_mount";
        identities: Vec<Identity> as "Identities" in "identity";
    }

    pub struct Proxy {
        local_service_address: String as "LocalServiceAddress";
        local_service_port: i64 as "LocalServicePort";
        expose: Option<Expose> as "Expose";
        upstreams: Vec<Upstream> as "Upstreams";
        transparent_proxy: Option<TransparentProxy> as "TransparentProxy";
        config: FreeForm as "Config";
    }

    pub struct Expose {
        paths: Vec<ExposePath> as "Paths" in "path";
    }

    pub struct ExposePath {
        path: String as "Path";
        protocol: String as "Protocol";
        local_path_port: i64 as "LocalPathPort";
        listener_port: String as "ListenerPort";
    }

    pub struct Upstream {
        destination_name: String as "DestinationName";
        destination_namespace: String as "DestinationNamespace";
        destination_peer: String as "DestinationPeer";
        destination_partition: String as "DestinationPartition";
        destination_type: String as "DestinationType";
        local_bind_port: i64 as "LocalBindPort";
        datacenter: String as "Datacenter";
        local_bind_address: String as "LocalBindAddress";
        local_bind_socket_path: String as "LocalBindSocketPath";
        local_bind_socket_mode: String as "LocalBindSocketMode";
        mesh_gateway: Option<UpstreamGateway> as "MeshGateway";
        config: FreeForm as "Config";
    }

    pub struct UpstreamGateway {
        mode: String as "Mode";
    }

    pub struct TransparentProxy {
        uid: String as "UID";
        outbound_port: i64 as "OutboundPort";
        exclude_inbound_ports: Vec<String> as "ExcludeInboundPorts";
        exclude_outbound_ports: Vec<i64> as "ExcludeOutboundPorts";
        exclude_outbound_cidrs: Vec<String> as "ExcludeOutboundCIDRs";
        exclude_uids: Vec<String> as "ExcludeUIDs";
        no_dns: bool as "NoDNS";
    }
}
