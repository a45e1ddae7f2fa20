//! UDPROS: datagrams to messages.
