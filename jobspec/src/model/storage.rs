//! Disks and volumes.

use super::{GoDuration, unsigned};

blocks! {
    pub struct EphemeralDisk {
        size_mb: i64 as "SizeMB" in "size" = 300;
        sticky: bool as "Sticky";
        migrate: bool as "Migrate";
    }

    pub struct Volume {
        name: String as "Name" in label;
        volume_type: String as "Type" in "type";
        source: String as "Source";
        read_only: bool as "ReadOnly";
        sticky: bool as "Sticky";
        access_mode: String as "AccessMode";
        attachment_mode: String as "AttachmentMode";
        mount_options: Option<MountOptions> as "MountOptions";
        per_alloc: bool as "PerAlloc";
    }

    pub struct MountOptions {
        fs_type: String as "FSType";
        mount_flags: Vec<String> as "MountFlags";
    }

    pub struct VolumeMount {
        volume: String as "Volume";
        destination: String as "Destination";
        read_only: bool as "ReadOnly";
        propagation_mode: String as "PropagationMode" = "private".into();
        selinux_label: String as "SELinuxLabel";
    }

    pub struct CsiPlugin {
        id: String as "ID";
        plugin_type: String as "Type" in "type";
        mount_dir: String as "MountDir" = "/csi".into();
        stage_publish_base_dir: String as "StagePublishBaseDir" = "/local/csi".into();
        health_timeout: GoDuration as "HealthTimeout" = GoDuration::from_secs(30);
    }
}

impl EphemeralDisk {
    /// `migrate` implies it.
    pub fn is_sticky(&self) -> bool {
        self.sticky || self.migrate
    }

    pub fn size_mb(&self) -> u32 {
        unsigned(self.size_mb)
    }
}
