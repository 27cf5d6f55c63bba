//! The rules for what is put in a task's folder before it starts.

use super::{Checker, Place, escapes};
use crate::{Artifact, Download, DownloadError, GoDuration, Signal, Task, TaskGroup, Template};

impl Checker<'_> {
    pub(super) fn provisions(&mut self, at: Place, group: &TaskGroup, task: &Task) {
        self.each(at, "Artifacts", &task.artifacts, Self::artifact);
        self.each(at, "Templates", &task.templates, Self::template);
        self.unique(at, "Templates", &task.templates, |template| &template.dest_path);
        self.each(at, "VolumeMounts", &task.volume_mounts, |this, at, mount| {
            let is_declared = group.volumes.contains_key(&mount.volume);
            this.require(is_declared, at.field("Volume"), "the group has no `volume` of this name");
            let modes = ["", "private", "host-to-task", "bidirectional"];
            this.one_of(at.field("PropagationMode"), &mount.propagation_mode, &modes);
        });
        if let Some(payload) = &task.dispatch_payload {
            let at = at.field("DispatchPayload");
            self.inside(at.field("File"), &payload.file);
            let is_local = escapes(&payload.file) || payload.path().is_some();
            self.needs(is_local, at.field("File"), "`file` must name a file inside the task's `local/`");
        }
        if let Some(plugin) = &task.csi_plugin_config {
            let at = at.field("CSIPluginConfig");
            self.given(at.field("ID"), &plugin.id);
            self.one_of(at.field("Type"), &plugin.plugin_type, &["node", "controller", "monolith"]);
        }
    }

    fn inside(&mut self, at: Place, path: &str) {
        if escapes(path) {
            self.error(at, format!("{path:?} leads out of the allocation's folder"));
        }
    }

    fn artifact(&mut self, at: Place, artifact: &Artifact) {
        self.given(at.field("GetterSource"), &artifact.getter_source);
        self.one_of(at.field("GetterMode"), &artifact.getter_mode, &["", "any", "file", "dir"]);
        self.inside(at.field("RelativeDest"), &artifact.relative_dest);
        let is_known = [&artifact.getter_source]
            .into_iter()
            .chain(artifact.getter_options.values())
            .all(|text| !text.contains("${"));
        match Download::of(artifact, &str::to_owned) {
            // The first is refused by name.
            Err(DownloadError::Source) | Ok(_) => {}
            Err(error) => self.needs(!is_known, at, &error.to_string()),
        }
    }

    fn template(&mut self, at: Place, template: &Template) {
        self.require(
            !template.source_path.is_empty() || !template.embedded_tmpl.is_empty(),
            at,
            "set `data` or `source`",
        );
        self.given(at.field("DestPath"), &template.dest_path);
        self.inside(at.field("DestPath"), &template.dest_path);
        self.needs(
            !escapes(&template.source_path),
            at.field("SourcePath"),
            "this leads out of the allocation's folder",
        );
        self.one_of(at.field("ChangeMode"), &template.change_mode, &["noop", "restart", "signal", "script"]);
        match template.change_mode.as_str() {
            "signal" if Signal::named(&template.change_signal).is_none() && !template.envvars => {
                self.needs(
                    false,
                    at.field("ChangeSignal"),
                    "`change_signal` must name a signal, such as \"SIGHUP\"",
                );
            }
            "signal" => self.require(
                !template.envvars,
                at.field("ChangeMode"),
                "a signal can't change a task's environment",
            ),
            "script" => self.require(template.change_script.is_some(), at, "`change_script` is missing"),
            _ => {}
        }
        self.at_least(at.field("Splay"), template.splay, GoDuration::ZERO);
        let is_octal = template.perms.is_empty()
            || u16::from_str_radix(&template.perms, 8).is_ok_and(|mode| mode <= 0o7777);
        self.require(is_octal, at.field("Perms"), "`perms` must be in octal, such as \"644\"");
    }
}
