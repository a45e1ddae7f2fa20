// A roscpp node for the benchmarks. It does as its standard input says, and answers with "done":
//
//   advertise Image|Twist TOPIC
//   subscribe Image|Twist TOPIC
//   await-subscribers COUNT    until each of its topics has just that many
//   run COUNT HZ               publish on each of its topics; at 0 Hz, as fast as it can
//   await COUNT                until it has got that many since the last time, then print
//                              "got COUNT FAULTS MEDIAN_NS P99_NS"
//   exit
//
// Every tenth message is a fault: too wide, or too fast. A Twist's linear.y counts to 100.

#include <geometry_msgs/Twist.h>
#include <ros/ros.h>
#include <sensor_msgs/Image.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr unsigned WIDTH = 1280;
constexpr unsigned HEIGHT = 720;
constexpr double SPEED_LIMIT = 16;

int64_t now() { return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count(); }

class Load {
 public:
  void obey(const std::string& order) {
    std::string type, topic;
    size_t count = 0;
    if (order == "advertise" && std::cin >> type >> topic) {
      advertise(type, topic);
    } else if (order == "subscribe" && std::cin >> type >> topic) {
      subscribe(type, topic);
    } else if (order == "await-subscribers" && std::cin >> count) {
      for (const auto& publisher : publishers_) {
        await([&] { return publisher.getNumSubscribers() == count; });
      }
    } else if (double hertz = 0; order == "run" && std::cin >> count >> hertz) {
      run(count, hertz);
    } else if (order == "await" && std::cin >> count) {
      report(count);
    }
  }

 private:
  template <typename Condition>
  static void await(Condition is_met) {
    while (!is_met()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }

  // A queue of size 0 has no limit, so nothing is dropped.
  void advertise(const std::string& type, const std::string& topic) {
    is_camera_ = type == "Image";
    publishers_.push_back(is_camera_ ? node_.advertise<sensor_msgs::Image>(topic, 0)
                                     : node_.advertise<geometry_msgs::Twist>(topic, 0));
  }

  void subscribe(const std::string& type, const std::string& topic) {
    const auto hints = ros::TransportHints().tcpNoDelay();
    subscribers_.push_back(type == "Image" ? node_.subscribe(topic, 0, &Load::see, this, hints)
                                           : node_.subscribe(topic, 0, &Load::feel, this, hints));
  }

  void see(const sensor_msgs::Image::ConstPtr& image) {
    note(static_cast<int64_t>(image->header.stamp.toNSec()), image->width > WIDTH);
  }

  void feel(const geometry_msgs::Twist::ConstPtr& twist) {
    note(static_cast<int64_t>(twist->angular.x), twist->linear.x > SPEED_LIMIT);
  }

  void note(int64_t sent, bool is_fault) {
    const int64_t latency = now() - sent;
    const std::lock_guard lock(mutex_);
    latencies_.push_back(latency);
    faults_ += is_fault ? 1 : 0;
  }

  void run(size_t count, double hertz) {
    sensor_msgs::Image image;
    image.header.frame_id = "camera";
    image.height = HEIGHT;
    image.encoding = "rgb8";
    image.data.resize(is_camera_ ? 3 * WIDTH * HEIGHT : 0, 0x55);
    geometry_msgs::Twist twist;
    const auto start = Clock::now();
    for (size_t serial = 0; serial < count; ++serial) {
      if (hertz > 0) {
        std::this_thread::sleep_until(start + std::chrono::duration<double>(serial / hertz));
      }
      const bool is_fault = serial % 10 == 9;
      image.width = is_fault ? WIDTH + 1 : WIDTH;
      twist.linear.x = is_fault ? SPEED_LIMIT + 1 : 1;
      twist.linear.y = static_cast<double>(serial % 100);
      for (const auto& publisher : publishers_) {
        image.header.stamp.fromNSec(now());
        twist.angular.x = static_cast<double>(now());
        is_camera_ ? publisher.publish(image) : publisher.publish(twist);
      }
    }
  }

  void report(size_t count) {
    await([&] {
      const std::lock_guard lock(mutex_);
      return latencies_.size() >= count;
    });
    const std::lock_guard lock(mutex_);
    std::sort(latencies_.begin(), latencies_.end());
    const size_t got = latencies_.size();
    std::cout << "got " << got << ' ' << faults_ << ' ' << latencies_[got / 2] << ' '
              << latencies_[got * 99 / 100] << std::endl;
    latencies_.clear();
    faults_ = 0;
  }

  ros::NodeHandle node_;
  std::vector<ros::Publisher> publishers_;
  std::vector<ros::Subscriber> subscribers_;
  bool is_camera_ = false;
  std::mutex mutex_;
  std::vector<int64_t> latencies_;
  size_t faults_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  ros::init(argc, argv, "load");
  Load load;
  ros::AsyncSpinner spinner(1);
  spinner.start();
  for (std::string order; std::cin >> order && order != "exit"; std::cout << "done" << std::endl) {
    load.obey(order);
  }
}
