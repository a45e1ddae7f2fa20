// Says "tick" on /chatter at 100 Hz.

#include <ros/ros.h>
#include <std_msgs/String.h>

int main(int argc, char** argv) {
  ros::init(argc, argv, "ticker");
  ros::NodeHandle node;
  const ros::Publisher chatter = node.advertise<std_msgs::String>("chatter", 100);
  std_msgs::String word;
  word.data = "tick";
  for (ros::Rate rate(100); ros::ok(); rate.sleep()) {
    chatter.publish(word);
  }
}
