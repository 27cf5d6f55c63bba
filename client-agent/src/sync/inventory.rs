//! Everything of this agent's that is on the host, asked afresh of the kernel and the Docker daemon.

use drover_jobspec::runtime::AllocId;
use drover_proto::agent::{Failure, Fixture, Holding, Inventory, TaskHolding};

use super::{answers::failure, wire};
use crate::{docker::Listed, engine::Remote, host::layout::SHARED, network};

pub(super) async fn take(remote: &Remote) -> Result<Inventory, Failure> {
    let layout = &remote.node.layout;
    let mut inventory = remote.with(|engine| engine.host.inventory()).await.map_err(failure)?;
    for (id, fixture) in network::survey(layout).await.map_err(failure)? {
        add(holding(&mut inventory, id), fixture);
    }
    let Some(docker) = &remote.node.docker else { return Ok(inventory) };
    for Listed { allocation, task, .. } in docker.list(&layout.owner).await.map_err(failure)? {
        let holding = holding(&mut inventory, allocation);
        match holding.tasks.iter_mut().find(|it| it.task == task) {
            Some(known) => known.container = true,
            None if task == SHARED => add(holding, Fixture::Container),
            None => holding.tasks.push(TaskHolding { task, container: true, ..TaskHolding::default() }),
        }
    }
    Ok(inventory)
}

fn holding(inventory: &mut Inventory, id: AllocId) -> &mut Holding {
    let (holdings, alloc_id) = (&mut inventory.holdings, wire::bytes(id.0));
    let at = holdings.iter().position(|it| it.alloc_id == alloc_id).unwrap_or_else(|| {
        holdings.push(Holding { alloc_id, ..Holding::default() });
        holdings.len() - 1
    });
    &mut holdings[at]
}

fn add(holding: &mut Holding, fixture: Fixture) {
    if !holding.fixtures().any(|it| it == fixture) {
        holding.push_fixtures(fixture);
    }
}
