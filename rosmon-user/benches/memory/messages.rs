//! The standard ROS messages that the cookbook reads, and their wire format.

use rosmon_event::Time;

/// Each type's fields, without its constants.
const TYPES: &[(&str, &str)] = &[
    ("std_msgs/Bool", "bool data"),
    ("std_msgs/Empty", ""),
    ("std_msgs/Int32", "int32 data"),
    ("std_msgs/Header", "uint32 seq; time stamp; string frame_id"),
    ("geometry_msgs/Vector3", "float64 x; float64 y; float64 z"),
    ("geometry_msgs/Point", "float64 x; float64 y; float64 z"),
    (
        "geometry_msgs/Quaternion",
        "float64 x; float64 y; float64 z; float64 w",
    ),
    ("geometry_msgs/Twist", "Vector3 linear; Vector3 angular"),
    (
        "geometry_msgs/Pose",
        "Point position; Quaternion orientation",
    ),
    (
        "geometry_msgs/PoseWithCovariance",
        "Pose pose; float64[36] covariance",
    ),
    (
        "geometry_msgs/TwistWithCovariance",
        "Twist twist; float64[36] covariance",
    ),
    (
        "geometry_msgs/Transform",
        "Vector3 translation; Quaternion rotation",
    ),
    (
        "geometry_msgs/TransformStamped",
        "Header header; string child_frame_id; Transform transform",
    ),
    (
        "tf2_msgs/TFMessage",
        "geometry_msgs/TransformStamped[] transforms",
    ),
    (
        "nav_msgs/Odometry",
        "Header header; string child_frame_id; geometry_msgs/PoseWithCovariance pose; \
         geometry_msgs/TwistWithCovariance twist",
    ),
    (
        "sensor_msgs/LaserScan",
        "Header header; float32 angle_min; float32 angle_max; float32 angle_increment; \
         float32 time_increment; float32 scan_time; float32 range_min; float32 range_max; \
         float32[] ranges; float32[] intensities",
    ),
    (
        "sensor_msgs/BatteryState",
        "Header header; float32 voltage; float32 temperature; float32 current; float32 charge; \
         float32 capacity; float32 design_capacity; float32 percentage; uint8 power_supply_status; \
         uint8 power_supply_health; uint8 power_supply_technology; bool present; \
         float32[] cell_voltage; float32[] cell_temperature; string location; string serial_number",
    ),
    (
        "sensor_msgs/JointState",
        "Header header; string[] name; float64[] position; float64[] velocity; float64[] effort",
    ),
    (
        "sensor_msgs/Imu",
        "Header header; geometry_msgs/Quaternion orientation; float64[33] the_rest",
    ),
    ("diagnostic_msgs/KeyValue", "string key; string value"),
    (
        "diagnostic_msgs/DiagnosticStatus",
        "byte level; string name; string message; string hardware_id; KeyValue[] values",
    ),
    (
        "diagnostic_msgs/DiagnosticArray",
        "Header header; DiagnosticStatus[] status",
    ),
    (
        "rosgraph_msgs/Log",
        "Header header; byte level; string name; string msg; string file; string function; \
         uint32 line; string[] topics",
    ),
    ("actionlib_msgs/GoalID", "time stamp; string id"),
    (
        "actionlib_msgs/GoalStatus",
        "GoalID goal_id; uint8 status; string text",
    ),
    // An action whose goal and result have no fields of their own.
    (
        "bench/ActionGoal",
        "Header header; actionlib_msgs/GoalID goal_id",
    ),
    (
        "bench/ActionResult",
        "Header header; actionlib_msgs/GoalStatus status",
    ),
];

const BEAMS: usize = 36;

pub fn definition(type_name: &str) -> Option<String> {
    let (_, fields) = TYPES.iter().find(|(name, _)| *name == type_name)?;
    Some(fields.replace("; ", "\n"))
}

/// One message as it is being written.
#[derive(Default)]
pub struct Body {
    bytes: Vec<u8>,
    stamp: Time,
}

impl Body {
    pub fn begin(&mut self, now: Time) {
        self.bytes.clear();
        self.stamp = now;
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn stamped(&mut self, stamp: Time) -> &mut Self {
        self.stamp = stamp;
        self
    }

    pub fn bool(&mut self, data: bool) {
        self.raw(&[data.into()]);
    }

    pub fn int32(&mut self, data: i32) {
        self.raw(&data.to_le_bytes());
    }

    pub fn twist(&mut self, speed: f64) {
        self.floats(&[speed]).zeros(5 * 8);
    }

    pub fn odometry(&mut self, speed: f64) {
        self.header()
            .text("base_link")
            .zeros((7 + 36) * 8)
            .twist(speed);
        self.zeros(36 * 8);
    }

    /// A full circle, which is clear but for the beam straight ahead.
    pub fn scan(&mut self, ahead: f32) {
        use std::f32::consts::{PI, TAU};
        let mut ranges = [5.0; BEAMS];
        ranges[BEAMS / 2] = ahead;
        self.header()
            .singles(&[-PI, PI, TAU / BEAMS as f32, 0.0, 0.1, 0.1, 10.0]);
        self.count(BEAMS).singles(&ranges).count(0);
    }

    pub fn discharging(&mut self, voltage: f32) {
        self.header()
            .singles(&[voltage])
            .singles(&[f32::NAN; 6])
            .raw(&[2, 0, 0, 1])
            .zeros(4 * 4);
    }

    pub fn joints(&mut self, joints: &[(&str, f64)]) {
        self.header().count(joints.len());
        for (name, _) in joints {
            self.text(name);
        }
        self.count(joints.len());
        for (_, position) in joints {
            self.floats(&[*position]);
        }
        self.count(0).count(0);
    }

    /// Each is a child frame and its x.
    pub fn transforms(&mut self, transforms: &[(&str, f64)]) {
        self.count(transforms.len());
        for (child, x) in transforms {
            self.header()
                .text(child)
                .floats(&[*x, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
        }
    }

    pub fn link(&mut self, parent: &str, child: &str, [x, y]: [f64; 2]) {
        self.count(1).count(0).time().text(parent).text(child);
        self.floats(&[x, y, 0.0, 0.0, 0.0, 0.0, 1.0]);
    }

    pub fn position(&mut self, x: f64) {
        self.header().text("base_link").floats(&[x]);
        self.zeros((6 + 36 + 6 + 36) * 8);
    }

    pub fn rolled(&mut self, angle: f64) {
        let (sine, cosine) = (angle / 2.0).sin_cos();
        self.header()
            .floats(&[sine, 0.0, 0.0, cosine])
            .zeros(33 * 8);
    }

    /// Each is a name and a level.
    pub fn diagnostics(&mut self, items: &[(&str, u8)]) {
        self.header().count(items.len());
        for (name, level) in items {
            self.raw(&[*level]).text(name).text("no data").zeros(2 * 4);
        }
    }

    pub fn log(&mut self, line: &str) {
        self.header()
            .raw(&[2])
            .text("/base")
            .text(line)
            .zeros(4 * 4);
    }

    pub fn goal(&mut self, number: u64) {
        let mut id = *b"/client-0000000000000000";
        for (place, digit) in id.iter_mut().rev().take(16).enumerate() {
            *digit = b"0123456789abcdef"[(number >> (4 * place) & 0xf) as usize];
        }
        self.header().time().count(id.len()).raw(&id);
    }

    pub fn result(&mut self, number: u64) {
        const SUCCEEDED: u8 = 3;
        self.goal(number);
        self.raw(&[SUCCEEDED]).text("");
    }

    fn header(&mut self) -> &mut Self {
        self.count(0).time().text("frame")
    }

    fn time(&mut self) -> &mut Self {
        let nanos = self.stamp.as_nanos() as usize;
        self.count(nanos / 1_000_000_000)
            .count(nanos % 1_000_000_000)
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.count(text.len()).raw(text.as_bytes())
    }

    fn count(&mut self, count: usize) -> &mut Self {
        self.raw(&(count as u32).to_le_bytes())
    }

    fn floats(&mut self, values: &[f64]) -> &mut Self {
        values
            .iter()
            .fold(self, |body, it| body.raw(&it.to_le_bytes()))
    }

    fn singles(&mut self, values: &[f32]) -> &mut Self {
        values
            .iter()
            .fold(self, |body, it| body.raw(&it.to_le_bytes()))
    }

    fn zeros(&mut self, bytes: usize) -> &mut Self {
        self.bytes.resize(self.bytes.len() + bytes, 0);
        self
    }

    fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }
}
