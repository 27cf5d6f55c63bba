//! Drover's scheduler, as a pure function of the state.
