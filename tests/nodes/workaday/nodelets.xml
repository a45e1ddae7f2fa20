<library path="lib/libforward_nodelet">
  <class name="workaday/Forward" type="workaday::Forward" base_class_type="nodelet::Nodelet">
    <description>Publishes on "out" each String that it gets on "in".</description>
  </class>
</library>
