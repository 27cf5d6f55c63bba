//! Drover's durable storage: sled that survives a power cut.
