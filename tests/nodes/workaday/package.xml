<?xml version="1.0"?>
<package format="2">
  <name>workaday</name>
  <version>0.0.0</version>
  <description>The ordinary robot of rosmon's tests</description>
  <maintainer email="nobody@example.org">rosmon</maintainer>
  <license>MIT</license>
  <depend>nodelet</depend>
  <export>
    <nodelet plugin="${prefix}/nodelets.xml"/>
  </export>
</package>
