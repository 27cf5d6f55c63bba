//! A task's image and container.

use std::net::Ipv4Addr;

use drover_jobspec::{Labels, runtime::Step};

use super::{Preparation, failed};
use crate::{
    drivers::container::Blueprint,
    reconciler::Refusal,
    supervisor::{Container, Runnable},
};

impl Preparation {
    pub(super) async fn create_container(
        &self,
        variables: &Labels,
        holder: Option<&str>,
        nameserver: Option<Ipv4Addr>,
    ) -> Result<Runnable, Refusal> {
        let (workload, node) = (&self.workload, &self.workload.node);
        let disabled = || Refusal::lasting("the docker driver is not enabled on this node".into());
        let (docker, settings) =
            node.docker.as_ref().zip(node.config.docker.as_ref()).ok_or_else(disabled)?;
        let blueprint = Blueprint::new(workload, settings, workload.environment(variables))?;
        let (image, tell) = (&blueprint.config.image, |message| self.tell(Step::Driver, message));
        docker
            .provide(image, settings.auth_file.as_deref(), &tell)
            .await
            .map_err(failed(format!("get the image {}", image.name)))?;

        let (id, task, body) =
            (workload.id(), workload.task().name.clone(), blueprint.body(holder, nameserver)?);
        docker
            .sweep(&node.layout.owner, id, &task)
            .await
            .map_err(failed("remove the task's last container"))?;
        // From here on there may be a container, whatever becomes of the call.
        self.remote.with(move |engine| engine.suspect_container(id, task)).await;
        let id = docker.create(blueprint.name(), body).await.map_err(failed("create the container"))?;
        Ok(Runnable::Container(Container { socket: docker.socket.clone(), id, logs: workload.logs() }))
    }
}
