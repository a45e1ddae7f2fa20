// A program on the distribution's own Fast DDS 2, without ROS, that publishes Strings on /chatter
// and subscribes to them. It prints "up peer", and answers each order on standard input with "done":
//
//   say COUNT WORD     publishes the word that often
//   pad COUNT BYTES    the same, for a word of that length
//
// With a folder of keystore.sh as its argument, it is secured.

#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <fastdds/dds/subscriber/qos/DataReaderQos.hpp>
#include <fastdds/dds/topic/TypeSupport.hpp>

#include <cstring>
#include <iostream>
#include <string>

namespace {

using namespace eprosima::fastdds::dds;
using eprosima::fastrtps::rtps::SerializedPayload_t;

// Little-endian CDR: four bytes that say so, a length, and the text with its NUL.
struct StringType : TopicDataType {
  StringType() {
    setName("std_msgs::msg::dds_::String_");
    m_typeSize = 64;
  }

  static uint32_t size(const void* word) { return 9 + static_cast<const std::string*>(word)->size(); }

  bool serialize(void* word, SerializedPayload_t* payload) override {
    const uint32_t start[] = {0x0100, size(word) - 8};
    std::memcpy(payload->data, start, sizeof start);
    std::memcpy(payload->data + sizeof start, static_cast<std::string*>(word)->c_str(), start[1]);
    payload->length = size(word);
    return true;
  }

  std::function<uint32_t()> getSerializedSizeProvider(void* word) override {
    return [word] { return size(word); };
  }

  bool deserialize(SerializedPayload_t*, void*) override { return true; }
  void* createData() override { return new std::string; }
  void deleteData(void* word) override { delete static_cast<std::string*>(word); }
  bool getKey(void*, InstanceHandle_t*, bool) override { return false; }
};

void secure(DomainParticipantQos& qos, const std::string& keystore) {
  const std::string files = "file://" + keystore + "/enclaves/";
  const std::string identity = "dds.sec.auth.builtin.PKI-DH.";
  const std::string access = "dds.sec.access.builtin.Access-Permissions.";
  qos.properties().properties() = {
      {"dds.sec.auth.plugin", "builtin.PKI-DH"},
      {"dds.sec.access.plugin", "builtin.Access-Permissions"},
      {"dds.sec.crypto.plugin", "builtin.AES-GCM-GMAC"},
      {identity + "identity_ca", files + "identity_ca.cert.pem"},
      {identity + "identity_certificate", files + "cert.pem"},
      {identity + "private_key", files + "key.pem"},
      {access + "permissions_ca", files + "permissions_ca.cert.pem"},
      {access + "governance", files + "governance.p7s"},
      {access + "permissions", files + "permissions.p7s"},
  };
}

}  // namespace

int main(int argc, char** argv) {
  DomainParticipantQos qos;
  if (argc > 1) {
    secure(qos, argv[1]);
  }
  DomainParticipant* participant = DomainParticipantFactory::get_instance()->create_participant(0, qos);
  if (!participant) {
    return 1;
  }
  TypeSupport type(new StringType);
  type.register_type(participant);
  Topic* topic = participant->create_topic("rt/chatter", type.get_type_name(), TopicQos());
  DataWriterQos offer;
  offer.durability().kind = VOLATILE_DURABILITY_QOS;
  DataReaderQos request;
  offer.endpoint().history_memory_policy = request.endpoint().history_memory_policy =
      eprosima::fastrtps::rtps::DYNAMIC_RESERVE_MEMORY_MODE;
  DataWriter* writer = participant->create_publisher(PublisherQos())->create_datawriter(topic, offer);
  participant->create_subscriber(SubscriberQos())->create_datareader(topic, request);
  std::cout << "up peer" << std::endl;

  int count = 0;
  for (std::string order, word; std::cin >> order >> count >> word; std::cout << "done" << std::endl) {
    if (order == "pad") {
      word.assign(std::stoul(word), 'x');
    }
    while (count-- > 0) {
      writer->write(&word);
    }
  }
  std::_Exit(0);
}
