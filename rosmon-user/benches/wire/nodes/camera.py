"""A rospy camera on /image. It takes "await-subscribers" and "run" as load.cpp does."""

import sys
import time

import rospy
from sensor_msgs.msg import Image

WIDTH, HEIGHT = 1280, 720


def main() -> None:
    rospy.init_node("camera")
    images = rospy.Publisher("/image", Image, queue_size=0)
    image = Image(height=HEIGHT, encoding="rgb8", data=bytes(3 * WIDTH * HEIGHT))
    for line in sys.stdin:
        order, count, *hertz = line.split()
        while order == "await-subscribers" and images.get_num_connections() != int(count):
            time.sleep(0.02)
        start = time.monotonic()
        for serial in range(int(count) if order == "run" else 0):
            time.sleep(max(0.0, start + serial / float(hertz[0]) - time.monotonic()))
            image.width = WIDTH + (serial % 10 == 9)
            image.header.stamp = rospy.Time.from_sec(time.monotonic())
            images.publish(image)
        print("done", flush=True)


if __name__ == "__main__":
    main()
