# Nav2's local costmap, marked from ~/points and cleared from ~/free. It replaces that section of your nav2_params.yaml.
# docs/avoiding-obstacles.md explains the values. Read against Nav2's source, and tested in a model of its voxel grid.
local_costmap:
  local_costmap:
    ros__parameters:
      # Set these three for your robot.
      global_frame: odom
      robot_base_frame: base_link
      robot_radius: 0.2

      rolling_window: true
      # Rays stop at the window's edge.
      width: 6
      height: 6
      resolution: 0.05
      update_frequency: 5.0
      publish_frequency: 2.0
      plugins: [voxel_layer, inflation_layer]
      # Not ObstacleLayer: in 2D, a ray that passes over a low box clears it.
      voxel_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        # 16 voxels at most, and the camera must be below the top one.
        origin_z: 0.0
        z_resolution: 0.1
        z_voxels: 16
        max_obstacle_height: 1.5
        mark_threshold: 0
        observation_sources: adads_points adads_free
        adads_points:
          topic: /adads/points
          data_type: PointCloud2
          marking: true
          clearing: false
          # Above the floor's own points, and up to just over the robot.
          min_obstacle_height: 0.08
          max_obstacle_height: 1.5
          # Beyond tof.sure_range_m, a mark with nothing in range behind it stays until the robot comes nearer.
          obstacle_max_range: 2.5
          # After this many seconds without a cloud, the costmap is stale and the controller sends no commands.
          expected_update_rate: 1.0
        adads_free:
          topic: /adads/free
          data_type: PointCloud2
          marking: false
          clearing: true
          # Nav2 drops a ray that ends outside these, and both are 0 by default.
          min_obstacle_height: -1000.0
          max_obstacle_height: 1000.0
          raytrace_max_range: 3.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.5
        cost_scaling_factor: 3.0
