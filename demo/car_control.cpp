// The crossroads controller. It takes orders on standard input, and answers
// each with "done":
//
//   await-subscribers COUNT   wait until the car listens, and any others
//   drive COUNT SPEED TURN    send COUNT commands (m/s, degrees/s)
//   close                     leave the graph, but keep the link to the car

#include <geometry_msgs/Twist.h>
#include <ros/ros.h>
#include <ros/xmlrpc_manager.h>

#include <iostream>
#include <stdexcept>
#include <string>

namespace {

void drive(const ros::Publisher& cmd_vel, int count, double speed, double turn) {
  geometry_msgs::Twist command;
  command.linear.x = speed;
  command.angular.z = turn;
  for (int sent = 0; sent < count; ++sent) {
    cmd_vel.publish(command);
    ros::WallDuration(0.1).sleep();
  }
}

XmlRpc::XmlRpcValue askMaster(const std::string& method, const ros::V_string& arguments) {
  XmlRpc::XmlRpcValue request, response, payload;
  request[0] = ros::this_node::getName();
  for (const std::string& argument : arguments) {
    request[request.size()] = argument;
  }
  if (!ros::master::execute(method, request, response, payload, false)) {
    throw std::runtime_error("the master refused " + method);
  }
  return payload;
}

// What ros::shutdown() tells the master, without closing any socket.
void unregisterEverything() {
  ros::V_string topics;
  ros::this_node::getAdvertisedTopics(topics);
  for (const std::string& topic : topics) {
    askMaster("unregisterPublisher", {topic, ros::XMLRPCManager::instance()->getServerURI()});
  }
  for (const char* name : {"~get_loggers", "~set_logger_level"}) {
    const std::string service = ros::names::resolve(name);
    const std::string uri = askMaster("lookupService", {service});
    askMaster("unregisterService", {service, uri});
  }
  // A healthy node may still flush its queues just after it unregisters. Only
  // a send after a clear silence comes from a closed node.
  ros::WallDuration(1.5).sleep();
}

}  // namespace

int main(int argc, char** argv) {
  ros::init(argc, argv, "car_control");
  ros::NodeHandle node;
  const ros::Publisher cmd_vel = node.advertise<geometry_msgs::Twist>("cmd_vel", 100);
  std::cout << "advertised" << std::endl;

  for (std::string order; std::cin >> order; std::cout << "done" << std::endl) {
    if (order == "await-subscribers") {
      unsigned count = 0;
      std::cin >> count;
      while (cmd_vel.getNumSubscribers() < count) {
        ros::WallDuration(0.01).sleep();
      }
    } else if (order == "drive") {
      int count = 0;
      double speed = 0, turn = 0;
      std::cin >> count >> speed >> turn;
      drive(cmd_vel, count, speed, turn);
    } else if (order == "close") {
      unregisterEverything();
    } else {
      std::cerr << "unknown order: " << order << std::endl;
      return 1;
    }
  }
}
