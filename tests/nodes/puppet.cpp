// A roscpp node that does as its standard input says. Its rospy twin,
// puppet.py, lists the orders and the answers.

#include <ros/ros.h>
#include <ros/xmlrpc_manager.h>
#include <sensor_msgs/Image.h>
#include <std_msgs/Empty.h>
#include <std_msgs/String.h>

#include <boost/crc.hpp>
#include <csignal>
#include <iostream>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>

namespace {

using sensor_msgs::Image;
using std_msgs::Empty;
using std_msgs::String;

constexpr uint32_t kUnlimitedQueue = 0;
constexpr uint32_t kImagePixels = 1280 * 720;

void tell(const std::string& line) {
  // Callbacks run on another thread.
  static std::mutex output;
  const std::lock_guard<std::mutex> held(output);
  std::cout << line << std::endl;
}

std::string word() {
  std::string next;
  std::cin >> next;
  return next;
}

std::string digest(const Empty&) { return "-"; }

std::string digest(const Image& image) { return std::to_string(image.width); }

std::string digest(const String& text) {
  boost::crc_32_type crc;
  crc.process_bytes(text.data.data(), text.data.size());
  return std::to_string(text.data.size()) + ":" + std::to_string(crc.checksum());
}

void compose(Empty&, uint32_t, uint32_t) {}

void compose(Image& image, uint32_t serial, uint32_t width) {
  image.header.frame_id = "camera";
  image.width = width;
  image.height = kImagePixels / width;
  image.step = 3 * width;
  image.encoding = "rgb8";
  image.data.assign(3 * kImagePixels, static_cast<uint8_t>(serial));
}

void compose(String& text, uint32_t serial, uint32_t size) {
  text.data = std::to_string(serial) + " ";
  for (uint32_t offset = 0; offset < size; ++offset) {
    text.data += static_cast<char>('!' + offset % 89);
  }
  text.data.resize(size);
}

// Calls `action` with a blank message of the named type.
template <typename Action>
void withType(const std::string& type, Action action) {
  if (type == "Empty") {
    action(Empty());
  } else if (type == "Image") {
    action(Image());
  } else if (type == "String") {
    action(String());
  } else {
    throw std::invalid_argument("unknown type: " + type);
  }
}

class Puppet {
 public:
  void obey(const std::string& order) {
    if (order == "advertise") {
      advertise();
    } else if (order == "subscribe") {
      subscribe(false);
    } else if (order == "subscribe-udp") {
      subscribe(true);
    } else if (order == "unadvertise") {
      publishers_.erase(word());
    } else if (order == "unsubscribe") {
      subscribers_.erase(word());
    } else if (order == "await-subscribers") {
      awaitSubscribers();
    } else if (order == "publish") {
      publish();
    } else if (order == "say") {
      say();
    } else {
      throw std::invalid_argument("unknown order: " + order);
    }
  }

 private:
  void advertise() {
    const std::string type = word(), topic = word(), mode = word();
    types_[topic] = type;
    withType(type, [&](auto blank) {
      using Message = decltype(blank);
      publishers_[topic] = node_.advertise<Message>(topic, kUnlimitedQueue, mode == "latched");
    });
  }

  void subscribe(bool by_udp) {
    const std::string type = word(), topic = word();
    ros::TransportHints hints;
    if (by_udp) {
      hints.udp().tcp().maxDatagramSize(std::stoi(word()));
    }
    withType(type, [&](auto blank) {
      using Message = decltype(blank);
      const auto hear = [topic](const typename Message::ConstPtr& message) {
        tell("got " + topic + " " + digest(*message));
      };
      subscribers_[topic] = node_.subscribe<Message>(topic, kUnlimitedQueue, hear, {}, hints);
    });
  }

  void awaitSubscribers() const {
    const ros::Publisher& publisher = publishers_.at(word());
    const uint32_t count = std::stoul(word());
    while (publisher.getNumSubscribers() != count) {
      ros::WallDuration(0.005).sleep();
    }
  }

  void publish() {
    const std::string topic = word();
    const uint32_t count = std::stoul(word()), size = std::stoul(word());
    const bool identical = word() == "identical";
    withType(types_.at(topic), [&](auto message) {
      for (uint32_t sent = 0; sent < count; ++sent) {
        compose(message, identical ? 0 : ++serial_, size);
        send(topic, message);
      }
    });
  }

  void say() const {
    const std::string topic = word();
    String text;
    text.data = word();
    send(topic, text);
  }

  template <typename Message>
  void send(const std::string& topic, const Message& message) const {
    publishers_.at(topic).publish(message);
    tell("sent " + topic + " " + digest(message));
  }

  ros::NodeHandle node_;
  std::map<std::string, ros::Publisher> publishers_;
  std::map<std::string, ros::Subscriber> subscribers_;
  std::map<std::string, std::string> types_;
  uint32_t serial_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  // Under nohup, it would inherit deafness to this signal.
  std::signal(SIGHUP, SIG_DFL);
  ros::init(argc, argv, "puppet");
  Puppet puppet;
  ros::AsyncSpinner spinner(1);
  spinner.start();
  // Else the first log line subscribes to it. If that is the one on being evicted, it takes the name back.
  bool omits_topics = false;
  ros::param::getCached("/rosout_disable_topics_generation", omits_topics);
  tell("up " + ros::XMLRPCManager::instance()->getServerURI());
  for (std::string order; std::cin >> order && order != "exit"; tell("done")) {
    puppet.obey(order);
  }
  ros::shutdown();
}
