<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's own shared-memory segment is 512 kB, smaller than one VGA image. See docs/robot.md.
     This names no network transport, so that ROS still decides how far discovery reaches. -->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>images</transport_id>
        <type>SHM</type>
        <maxMessageSize>8388608</maxMessageSize>
        <segment_size>16777216</segment_size>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="large_images" is_default_profile="true">
      <rtps>
        <!-- The built-in segment is twice this. Localhost-only discovery drops it, and then the one above is used. -->
        <sendSocketBufferSize>8388608</sendSocketBufferSize>
        <userTransports>
          <transport_id>images</transport_id>
        </userTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
