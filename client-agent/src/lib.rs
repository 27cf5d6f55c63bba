//! Drover's agent: makes a host run what the servers declare.
