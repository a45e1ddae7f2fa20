// A roscpp node that takes one String from /relayed over UDPROS alone, and calls
// exit(0) without shutting down.

#include <ros/ros.h>
#include <std_msgs/String.h>

#include <cstdlib>
#include <iostream>

int main(int argc, char** argv) {
  ros::init(argc, argv, "hasty");
  ros::NodeHandle node;
  bool has_heard = false;
  const auto hear = [&has_heard](const std_msgs::String::ConstPtr&) { has_heard = true; };
  const ros::Subscriber link = node.subscribe<std_msgs::String>(
      "/relayed", 1, hear, ros::VoidConstPtr(), ros::TransportHints().udp());
  for (ros::WallRate rate(100); !has_heard; rate.sleep()) {
    ros::spinOnce();
  }
  std::cout << "heard" << std::endl;
  std::exit(0);
}
