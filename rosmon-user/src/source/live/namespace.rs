//! Entering the network namespace of a container.
