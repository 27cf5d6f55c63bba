//! Chooses an allocation's ports on one node.

use drover_jobspec::{
    TaskGroup,
    runtime::{BoundPort, PortRange},
};
use drover_state::{Mint, Usage};

/// `None` if the range has too few free ports. The static ones must be known to be free.
pub(crate) fn bind(
    group: &TaskGroup,
    range: PortRange,
    usage: &Usage,
    mint: &mut Mint,
) -> Option<Vec<BoundPort>> {
    let is_static = |number: u16| group.ports().any(|port| port.value == Some(number));
    // Starting anywhere keeps the search short, and a port that was just freed from being reused at
    // once, while clients may still have it.
    let span = u64::from(range.last.saturating_sub(range.first)) + 1;
    let start = range.first + (mint.number() % span) as u16;
    let mut free = (start..=range.last)
        .chain(range.first..start)
        .filter(|number| !usage.has_port(*number) && !is_static(*number));
    (group.ports())
        .map(|port| {
            let value = port.value.or_else(|| free.next())?;
            Some(BoundPort { label: port.label.to_owned(), value, to: port.to, address: None })
        })
        .collect()
}
