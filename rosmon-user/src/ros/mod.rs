//! ROS 1 wire formats: bytes to typed values.
