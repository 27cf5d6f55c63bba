//! Drover's stories, simulator and end-to-end tests.
