// Prints what roscpp's XML-RPC library would send. It opens no socket.
//
//   xmlrpcpp_calls request    an HTTP request with awkward parameters
//   xmlrpcpp_calls respond    the HTTP response to the call on standard input

#include <xmlrpcpp/XmlRpc.h>
#include <xmlrpcpp/XmlRpcServerConnection.h>

#include <iostream>
#include <iterator>
#include <limits>
#include <string>

namespace {

using XmlRpc::XmlRpcValue;

struct Client : XmlRpc::XmlRpcClient {
  Client() : XmlRpcClient("master", 11311, "/") {}

  std::string request(const XmlRpcValue& params) {
    generateRequest("setParam", params);
    return _request;
  }
};

struct Echo : XmlRpc::XmlRpcServerMethod {
  explicit Echo(XmlRpc::XmlRpcServer* server) : XmlRpcServerMethod("echo", server) {}

  void execute(XmlRpcValue& params, XmlRpcValue& result) override {
    result[0] = 1;
    result[1] = "";
    result[2] = params;
  }
};

struct Server : XmlRpc::XmlRpcServer {
  Echo echo{this};
};

struct Connection : XmlRpc::XmlRpcServerConnection {
  explicit Connection(XmlRpc::XmlRpcServer* server) : XmlRpcServerConnection(-1, server) {}

  std::string respond(const std::string& body) {
    _request = body;
    executeRequest();
    return _response;
  }
};

XmlRpcValue awkwardParams() {
  char binary[] = {0, 1, 2};
  XmlRpcValue params;
  params[0] = " \t<a>&amp;'\"\r\n";
  params[1] = "";
  params[2] = std::string("\x01\xff\0z", 4);
  params[3] = std::numeric_limits<int>::min();
  params[4] = XmlRpcValue(true);
  params[5] = 0.1;
  params[6] = -std::numeric_limits<double>::infinity();
  params[7] = -std::numeric_limits<double>::quiet_NaN();
  params[8] = XmlRpcValue(binary, sizeof binary);
  params[9].setSize(0);
  params[10]["a<b"][0] = " ";
  params[10]["unset"] = XmlRpcValue();
  params[11] = XmlRpcValue();
  return params;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && std::string(argv[1]) == "request") {
    std::cout << Client().request(awkwardParams());
    return 0;
  }
  Server server;
  const std::string body(std::istreambuf_iterator<char>(std::cin), {});
  std::cout << Connection(&server).respond(body);
}
