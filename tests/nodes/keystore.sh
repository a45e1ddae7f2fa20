#!/bin/sh
# Makes the current folder an SROS2 keystore, whose root enclave encrypts all its traffic.
set -eu
mkdir -p enclaves
cd enclaves

key() { openssl ecparam -name prime256v1 -genkey -noout -out "$1"; }
sign() { openssl smime -sign -text -signer identity_ca.cert.pem -inkey ca.key -out "$1.p7s"; }

key ca.key
openssl req -x509 -new -key ca.key -subj /CN=authority -out identity_ca.cert.pem
cp identity_ca.cert.pem permissions_ca.cert.pem
key key.pem
openssl req -new -key key.pem -subj /CN=robot |
    openssl x509 -req -CA identity_ca.cert.pem -CAkey ca.key -set_serial 1 -out cert.pem

sign governance <<END
<dds><domain_access_rules><domain_rule>
  <domains><id>0</id></domains>
  <allow_unauthenticated_participants>false</allow_unauthenticated_participants>
  <enable_join_access_control>true</enable_join_access_control>
  <discovery_protection_kind>ENCRYPT</discovery_protection_kind>
  <liveliness_protection_kind>ENCRYPT</liveliness_protection_kind>
  <rtps_protection_kind>SIGN</rtps_protection_kind>
  <topic_access_rules><topic_rule>
    <topic_expression>*</topic_expression>
    <enable_discovery_protection>true</enable_discovery_protection>
    <enable_liveliness_protection>true</enable_liveliness_protection>
    <enable_read_access_control>true</enable_read_access_control>
    <enable_write_access_control>true</enable_write_access_control>
    <metadata_protection_kind>ENCRYPT</metadata_protection_kind>
    <data_protection_kind>ENCRYPT</data_protection_kind>
  </topic_rule></topic_access_rules>
</domain_rule></domain_access_rules></dds>
END

sign permissions <<END
<dds><permissions><grant name="all">
  <subject_name>CN=robot</subject_name>
  <validity>
    <not_before>2020-01-01T00:00:00</not_before><not_after>2099-01-01T00:00:00</not_after>
  </validity>
  <allow_rule>
    <domains><id>0</id></domains>
    <publish><topics><topic>*</topic></topics></publish>
    <subscribe><topics><topic>*</topic></topics></subscribe>
  </allow_rule>
  <default>DENY</default>
</grant></permissions></dds>
END
