<launch>
  <param name="speed_limit" value="1"/>
  <node pkg="workaday" type="resident.py" name="base" respawn="true" output="screen"/>
  <node pkg="workaday" type="arm.py" name="arm" output="screen"/>
</launch>
