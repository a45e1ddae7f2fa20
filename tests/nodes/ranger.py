"""Publishes scans whose float32 fields are set to decimals, and 0.8 as a widened float32."""

import math
import struct

import rospy
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float64


def main() -> None:
    rospy.init_node("ranger")
    scans = rospy.Publisher("scan", LaserScan, queue_size=100)
    wide = rospy.Publisher("wide", Float64, queue_size=100)
    scan = LaserScan(
        angle_min=-math.pi,
        angle_max=math.pi,
        scan_time=0.3,
        range_min=0.7,
        range_max=0.8,
        ranges=[0.7, 0.8, 0.75],
        intensities=[123456789],
    )
    scan.header.frame_id = "/laser"
    (widened,) = struct.unpack("f", struct.pack("f", 0.8))
    while not rospy.is_shutdown():
        scans.publish(scan)
        wide.publish(widened)
        rospy.sleep(0.02)


if __name__ == "__main__":
    main()
