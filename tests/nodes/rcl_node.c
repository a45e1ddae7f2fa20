// A C node on rcl. It takes orders on standard input, and answers each with "done":
//
//   advertise Twist|Image TOPIC
//   subscribe Twist|Image TOPIC
//   await-subscribers COUNT   until each of its topics has that many at least
//   run COUNT HERTZ     publishes on each of its topics, flat out if HERTZ is 0, and prints "took MEDIAN_NANOSECONDS"
//   await COUNT         waits for that many messages, and prints "got COUNT FAULTS", and
//                       the median and the p99 of their latencies in nanoseconds
//   exit                leaves the graph in good order
//
// It takes up to four topics of one type each way.
// Every tenth message is at fault: a Twist's linear.x is 17.5, or an Image's width is 640. An Image
// has 2.76 MB. Its argument is its name, and it prints "up NAME" first.

#include <geometry_msgs/msg/twist.h>
#include <pthread.h>
#include <rcl/error_handling.h>
#include <rcl/rcl.h>
#include <rosidl_runtime_c/primitives_sequence_functions.h>
#include <rosidl_runtime_c/string_functions.h>
#include <sensor_msgs/msg/image.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { IMAGE_BYTES = 1280 * 720 * 3, SECOND = 1000000000, MOST_TIMED = 4096, MOST_TOPICS = 4 };

static rcl_context_t context;
static rcl_node_t node;
static rcl_publisher_t publishers[MOST_TOPICS];
static rcl_subscription_t subscriptions[MOST_TOPICS];
static size_t advertised;
static atomic_size_t subscribed;
static atomic_bool is_leaving;
static rcl_guard_condition_t change;
static pthread_t listener;
static bool is_image;
static geometry_msgs__msg__Twist twist, felt;
static sensor_msgs__msg__Image image, seen;
static atomic_long received, faults;
static long latencies[MOST_TIMED];

static void must(rcl_ret_t result) {
  if (result != RCL_RET_OK) {
    fprintf(stderr, "%s\n", rcl_get_error_string().str);
    exit(1);
  }
}

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * SECOND + time.tv_nsec;
}

static void *message(void) { return is_image ? (void *)&image : (void *)&twist; }

static void *inbox(void) { return is_image ? (void *)&seen : (void *)&felt; }

static long sent_at(void) {
  const builtin_interfaces__msg__Time stamp = seen.header.stamp;
  return is_image ? (long)stamp.sec * SECOND + stamp.nanosec : (long)felt.angular.x;
}

// Reliable, and nothing is dropped.
static const rosidl_message_type_support_t *choose(const char *type, rmw_qos_profile_t *qos) {
  is_image = strcmp(type, "Image") == 0;
  qos->history = RMW_QOS_POLICY_HISTORY_KEEP_ALL;
  return is_image ? ROSIDL_GET_MSG_TYPE_SUPPORT(sensor_msgs, msg, Image)
                  : ROSIDL_GET_MSG_TYPE_SUPPORT(geometry_msgs, msg, Twist);
}

static void advertise(const char *type, const char *topic) {
  rcl_publisher_options_t options = rcl_publisher_get_default_options();
  must(advertised < MOST_TOPICS ? RCL_RET_OK : RCL_RET_ERROR);
  rcl_publisher_t *publisher = &publishers[advertised++];
  must(rcl_publisher_init(publisher, &node, choose(type, &options.qos), topic, &options));
  rosidl_runtime_c__String__assign(&image.header.frame_id, "camera");
  rosidl_runtime_c__uint8__Sequence__init(&image.data, is_image ? IMAGE_BYTES : 0);
  for (size_t at = 0; at < image.data.size; at += 1024) {
    image.data.data[at] = 1;
  }
}

static void *take_messages(void *unused) {
  rcl_wait_set_t waits = rcl_get_zero_initialized_wait_set();
  must(rcl_wait_set_init(&waits, MOST_TOPICS, 1, 0, 0, 0, 0, &context, rcl_get_default_allocator()));
  while (!is_leaving && rcl_wait_set_clear(&waits) == RCL_RET_OK) {
    must(rcl_wait_set_add_guard_condition(&waits, &change, NULL));
    for (size_t at = 0; at < subscribed; ++at) {
      must(rcl_wait_set_add_subscription(&waits, &subscriptions[at], NULL));
    }
    must(rcl_wait(&waits, -1));
    for (size_t at = 0; at < MOST_TOPICS; ++at) {
      const rcl_subscription_t *ready = waits.subscriptions[at];
      while (ready && rcl_take(ready, inbox(), NULL, NULL) == RCL_RET_OK) {
        faults += is_image ? seen.width == 640 : felt.linear.x > 16;
        latencies[received % MOST_TIMED] = now() - sent_at();
        ++received;
      }
    }
  }
  return unused;
}

static void subscribe(const char *type, const char *topic) {
  rcl_subscription_options_t options = rcl_subscription_get_default_options();
  must(subscribed < MOST_TOPICS ? RCL_RET_OK : RCL_RET_ERROR);
  rcl_subscription_t *subscription = &subscriptions[subscribed];
  must(rcl_subscription_init(subscription, &node, choose(type, &options.qos), topic, &options));
  if (subscribed++ == 0) {
    must(rcl_guard_condition_init(&change, &context, rcl_guard_condition_get_default_options()));
    pthread_create(&listener, NULL, take_messages, NULL);
  }
  must(rcl_trigger_guard_condition(&change));
}

static void await_subscribers(size_t wanted) {
  for (size_t at = 0; at < advertised; ++at) {
    for (size_t count = 0; count < wanted; usleep(2000)) {
      must(rcl_publisher_get_subscription_count(&publishers[at], &count));
    }
  }
}

static void leave(void) {
  is_leaving = true;
  if (subscribed > 0) {
    must(rcl_trigger_guard_condition(&change));
    pthread_join(listener, NULL);
  }
  while (subscribed > 0) {
    must(rcl_subscription_fini(&subscriptions[--subscribed], &node));
  }
  while (advertised > 0) {
    must(rcl_publisher_fini(&publishers[--advertised], &node));
  }
  must(rcl_node_fini(&node));
  _exit(0);
}

static int compare(const void *one, const void *other) {
  const long first = *(const long *)one, second = *(const long *)other;
  return (first > second) - (first < second);
}

static void run(long count, long hertz) {
  long *spans = calloc(count, sizeof *spans);
  const long start = now();
  for (long serial = 0; spans && serial < count; ++serial) {
    twist.linear.x = serial % 10 == 9 ? 17.5 : 1.0;
    twist.linear.y = (double)(serial % 100);
    image.width = serial % 10 == 9 ? 640 : 1280;
    if (hertz > 0) {
      const long due = start + serial * SECOND / hertz;
      const struct timespec time = {due / SECOND, due % SECOND};
      clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
    }
    const long before = now();
    twist.angular.x = (double)before;
    image.header.stamp = (builtin_interfaces__msg__Time){before / SECOND, before % SECOND};
    for (size_t at = 0; at < advertised; ++at) {
      // It fails while its history is full of what a subscriber has yet to take.
      while (rcl_publish(&publishers[at], message(), NULL) != RCL_RET_OK) {
        rcl_reset_error();
      }
    }
    spans[serial] = now() - before;
  }
  if (spans) {
    qsort(spans, count, sizeof *spans, compare);
    printf("took %ld\n", spans[count / 2]);
  }
  free(spans);
}

static void await(long count) {
  while (received < count) {
    usleep(20000);
  }
  const long timed = count < MOST_TIMED ? count : MOST_TIMED;
  qsort(latencies, timed, sizeof *latencies, compare);
  printf("got %ld %ld %ld %ld\n", atomic_exchange(&received, 0), atomic_exchange(&faults, 0),
         latencies[timed / 2], latencies[timed * 99 / 100]);
}

int main(int count, const char *arguments[]) {
  setlinebuf(stdout);
  sensor_msgs__msg__Image__init(&image);
  sensor_msgs__msg__Image__init(&seen);
  rcl_init_options_t options = rcl_get_zero_initialized_init_options();
  must(rcl_init_options_init(&options, rcl_get_default_allocator()));
  must(rcl_init(count, arguments, &options, &context));
  const rcl_node_options_t defaults = rcl_node_get_default_options();
  must(rcl_node_init(&node, arguments[1] + 1, "/", &context, &defaults));
  printf("up %s\n", arguments[1]);

  for (char line[256]; fgets(line, sizeof line, stdin); puts("done")) {
    char order[32] = "", first[96] = "", second[96] = "";
    sscanf(line, "%31s %95s %95s", order, first, second);
    if (strcmp(order, "advertise") == 0) {
      advertise(first, second);
    } else if (strcmp(order, "subscribe") == 0) {
      subscribe(first, second);
    } else if (strcmp(order, "await-subscribers") == 0) {
      await_subscribers(atol(first));
    } else if (strcmp(order, "run") == 0) {
      run(atol(first), atol(second));
    } else if (strcmp(order, "await") == 0) {
      await(atol(first));
    } else if (strcmp(order, "exit") == 0) {
      leave();
    } else {
      fprintf(stderr, "unknown order: %s\n", order);
      _exit(1);
    }
  }
  _exit(0);
}
