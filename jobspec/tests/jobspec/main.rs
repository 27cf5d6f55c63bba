//! Tests of the crate through its public interface. They share one binary, since linking is slow.
#![cfg(test)]

mod corpus;
