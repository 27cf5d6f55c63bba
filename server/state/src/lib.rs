//! Drover's replicated state machine.
