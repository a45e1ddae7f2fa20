// A roscpp server and client that does as its standard input says. Its rospy
// twin, service_puppet.py, lists the orders and the answers.

#include <ros/ros.h>
#include <ros/xmlrpc_manager.h>
#include <sensor_msgs/SetCameraInfo.h>
#include <std_srvs/Trigger.h>

#include <iostream>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>

namespace {

using sensor_msgs::SetCameraInfo;

void tell(const std::string& line) {
  // Handlers run on another thread.
  static std::mutex output;
  const std::lock_guard<std::mutex> held(output);
  std::cout << line << std::endl;
}

std::string word() {
  std::string next;
  std::cin >> next;
  return next;
}

bool handle(const SetCameraInfo::Request& request, SetCameraInfo::Response& response) {
  const auto& info = request.camera_info;
  const std::string number = std::to_string(info.width);
  tell("served " + number);
  if (info.distortion_model == "raise") {
    throw std::runtime_error("no calibration " + number);
  } else if (info.distortion_model == "hang") {
    ros::waitForShutdown();
  } else if (info.distortion_model == "slow") {
    ros::WallDuration(0.2).sleep();
  }
  response.success = true;
  response.status_message = number + std::string(info.height, '.');
  return info.distortion_model != "fail";
}

class Puppet {
 public:
  void obey(const std::string& order, const std::string& service) {
    if (order == "serve") {
      using Request = SetCameraInfo::Request;
      using Response = SetCameraInfo::Response;
      const boost::function<bool(Request&, Response&)> handler = handle;
      servers_[service] = node_.advertiseService(service, handler);
    } else if (order == "call") {
      call(service);
    } else if (order == "probe") {
      ros::service::waitForService(service);
    } else if (order == "miscall") {
      std_srvs::Trigger trigger;
      tell(ros::service::call(service, trigger) ? "answer" : "failure");
    } else {
      throw std::invalid_argument("unknown order: " + order);
    }
  }

 private:
  void call(const std::string& service) {
    const bool is_kept = word() == "kept";
    SetCameraInfo exchange;
    auto& info = exchange.request.camera_info;
    info.distortion_model = word();
    info.width = info.binning_x = std::stoul(word());
    info.D.assign(std::stoul(word()), 0.5);
    info.height = std::stoul(word());
    if (is_kept && kept_.count(service) == 0) {
      kept_[service] = node_.serviceClient<SetCameraInfo>(service, true);
    }
    if (is_kept ? kept_[service].call(exchange) : ros::service::call(service, exchange)) {
      const std::string& text = exchange.response.status_message;
      tell("answer " + text.substr(0, text.find('.')));
    } else {
      tell("failure");
    }
  }

  ros::NodeHandle node_;
  std::map<std::string, ros::ServiceServer> servers_;
  std::map<std::string, ros::ServiceClient> kept_;
};

}  // namespace

int main(int argc, char** argv) {
  ros::init(argc, argv, "service_puppet");
  Puppet puppet;
  ros::AsyncSpinner spinner(1);
  spinner.start();
  tell("up " + ros::XMLRPCManager::instance()->getServerURI());
  for (std::string order; std::cin >> order; tell("done")) {
    puppet.obey(order, word());
  }
  ros::shutdown();
}
