// A nodelet that publishes on "out" each String that it gets on "in".

#include <nodelet/nodelet.h>
#include <ros/node_handle.h>
#include <std_msgs/String.h>

#include <class_loader/register_macro.hpp>

namespace workaday {

class Forward : public nodelet::Nodelet {
  void onInit() override {
    out_ = getNodeHandle().advertise<std_msgs::String>("out", 10);
    in_ = getNodeHandle().subscribe("in", 10, &Forward::hear, this);
  }

  void hear(const std_msgs::String::ConstPtr& message) { out_.publish(message); }

  ros::Publisher out_;
  ros::Subscriber in_;
};

}  // namespace workaday

CLASS_LOADER_REGISTER_CLASS(workaday::Forward, nodelet::Nodelet)
