//! Files and credentials that are handed to a task before it starts.

use super::{FreeForm, GoDuration, Labels};

blocks! {
    pub struct Artifact {
        getter_source: String as "GetterSource" in "source";
        getter_options: Labels as "GetterOptions" in "options";
        getter_headers: Labels as "GetterHeaders" in "headers";
        getter_mode: String as "GetterMode" in "mode" = "any".into();
        getter_insecure: bool as "GetterInsecure" in "insecure";
        relative_dest: String as "RelativeDest" in "destination" = "local/".into();
        chown: bool as "Chown";
    }

    pub struct Template {
        source_path: String as "SourcePath" in "source";
        dest_path: String as "DestPath" in "destination";
        embedded_tmpl: String as "EmbeddedTmpl" in "data";
        change_mode: String as "ChangeMode" = "restart".into();
        change_script: Option<ChangeScript> as "ChangeScript";
        change_signal: String as "ChangeSignal";
        once: bool as "Once";
        splay: GoDuration as "Splay" = GoDuration::from_secs(5);
        perms: String as "Perms" = "0644".into();
        uid: Option<i64> as "Uid";
        gid: Option<i64> as "Gid";
        left_delim: String as "LeftDelim" in "left_delimiter" = "{{".into();
        right_delim: String as "RightDelim" in "right_delimiter" = "}}".into();
        envvars: bool as "Envvars" in "env";
        vault_grace: GoDuration as "VaultGrace";
        wait: Option<Wait> as "Wait";
        err_missing_key: bool as "ErrMissingKey" in "error_on_missing_key";
    }

    pub struct ChangeScript {
        command: String as "Command";
        args: Vec<String> as "Args";
        timeout: GoDuration as "Timeout" = GoDuration::from_secs(5);
        fail_on_error: bool as "FailOnError";
    }

    pub struct Wait {
        min: Option<GoDuration> as "Min";
        max: Option<GoDuration> as "Max";
    }

    pub struct DispatchPayload {
        file: String as "File";
    }

    pub struct Secret {
        name: String as "Name" in label;
        provider: String as "Provider";
        path: String as "Path";
        config: FreeForm as "Config";
        env: Labels as "Env";
    }

    pub struct Vault {
        policies: Vec<String> as "Policies";
        role: String as "Role";
        namespace: String as "Namespace";
        cluster: String as "Cluster" = "default".into();
        env: bool as "Env" = true;
        disable_file: bool as "DisableFile";
        change_mode: String as "ChangeMode" = "restart".into();
        change_signal: String as "ChangeSignal" = "SIGHUP".into();
        allow_token_expiration: bool as "AllowTokenExpiration";
    }

    pub struct Consul {
        namespace: String as "Namespace";
        cluster: String as "Cluster" = "default".into();
        partition: String as "Partition";
    }

    pub struct Identity {
        name: String as "Name";
        audience: Vec<String> as "Audience" in "aud";
        change_mode: String as "ChangeMode";
        change_signal: String as "ChangeSignal";
        env: bool as "Env";
        file: bool as "File";
        filepath: String as "Filepath";
        service_name: String as "ServiceName";
        ttl: GoDuration as "TTL";
    }
}

impl DispatchPayload {
    /// The steps from `local/` to the file, with no `.` or `..`. `None` if it names no file in there.
    pub fn path(&self) -> Option<Vec<&str>> {
        let mut steps = Vec::new();
        for step in self.file.split('/') {
            match step {
                "" | "." => {}
                ".." => steps.truncate(steps.len().checked_sub(1)?),
                step => steps.push(step),
            }
        }
        Some(steps).filter(|steps| !steps.is_empty() && !self.file.contains('\0'))
    }
}
