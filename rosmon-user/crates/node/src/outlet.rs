//! The topics and services that handlers name, with their types in each ROS.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rosmon_event::{Content, Name, Usage, Value};
use rosmon_files::msg_files;
use rosmon_msg::Definition;
use rosmon_spec::{Piece, Scenario, Target, Term};

const MAX_OUTLETS: usize = 256;

#[derive(Clone)]
pub(crate) struct Type {
    pub message: Arc<Definition>,
    /// Of a service.
    pub response: Option<Arc<Definition>>,
    /// Empty in ROS 2.
    pub md5: String,
}

pub struct Outlet {
    pub target: Arc<Target>,
    /// It is no fault if nobody listens.
    pub is_optional: bool,
    /// An error says why it can't be used there.
    pub(crate) ros1: Result<Type, String>,
    pub(crate) ros2: Result<Type, String>,
}

fn of_ros1(target: &Target, msg_paths: &[PathBuf]) -> Result<Type, String> {
    if target.usage == Usage::Call {
        let found = msg_files::find_own_service(&target.type_name, msg_paths)?;
        return Ok(Type {
            message: found.request,
            response: Some(found.response),
            md5: found.md5,
        });
    }
    let found = msg_files::find_own(&target.type_name, msg_paths)?;
    Ok(Type {
        md5: found.md5().to_owned(),
        message: found.into(),
        response: None,
    })
}

fn of_ros2(target: &Target, msg_paths: &[PathBuf]) -> Result<Type, String> {
    let find = |ending: &str| {
        msg_files::find_ros2(
            &format!("{}{ending}", target.type_name),
            None,
            msg_paths,
            None,
        )
        .map(Arc::new)
    };
    let is_call = target.usage == Usage::Call;
    Ok(Type {
        message: find(if is_call { "_Request" } else { "" })?,
        response: is_call.then(|| find("_Response")).transpose()?,
        md5: String::new(),
    })
}

/// What is known of a field before the handler runs.
fn foreseen(pieces: &[Piece]) -> Value<'_> {
    match pieces {
        [Piece::Value(Term::Constant(constant), _)] => constant.as_value(),
        [Piece::Value(..)] => Value::Unknown(""),
        _ => Value::Text(&[]),
    }
}

impl Outlet {
    pub(crate) fn has_name_of(&self, target: &Target) -> bool {
        (self.target.usage, &self.target.name) == (target.usage, &target.name)
    }

    /// Rules out each ROS whose type the content does not fit.
    fn try_out(&mut self, content: &Content<Value<'_>>) -> Result<()> {
        let [was_ros1, was_ros2] = [self.ros1.is_ok(), self.ros2.is_ok()];
        for own in [&mut self.ros1, &mut self.ros2] {
            if let Some(why) = own
                .as_ref()
                .ok()
                .and_then(|it| it.message.write(content).err())
            {
                *own = Err(why);
            }
        }
        match (&self.ros1, &self.ros2) {
            (Err(_), Err(why)) if was_ros2 && !was_ros1 => bail!("{why}"),
            (Err(why), Err(_)) => bail!("{why}"),
            _ => Ok(()),
        }
    }
}

/// Gathers them, and checks each use.
pub struct Outlets<'a> {
    msg_paths: &'a [PathBuf],
    by_name: BTreeMap<(Usage, Name), Outlet>,
}

impl<'a> Outlets<'a> {
    pub fn of(scenarios: &[Scenario], msg_paths: &'a [PathBuf]) -> Result<Self> {
        let mut outlets = Self {
            msg_paths,
            by_name: BTreeMap::new(),
        };
        for property in scenarios.iter().flat_map(|it| &it.properties) {
            for message in property.handlers.iter().flat_map(|it| &it.messages) {
                let content = message.content.map(|it| foreseen(it));
                let outlet = outlets.add(&message.target, false);
                (outlet.and_then(|it| it.try_out(&content)))
                    .with_context(|| format!("{}: can't `{}`", property.name, message.target))?;
            }
        }
        Ok(outlets)
    }

    pub fn add(&mut self, target: &Arc<Target>, is_optional: bool) -> Result<&mut Outlet> {
        let (count, key) = (self.by_name.len(), (target.usage, target.name.clone()));
        ensure!(
            count < MAX_OUTLETS || self.by_name.contains_key(&key),
            "handlers may use at most {MAX_OUTLETS} topics and services"
        );
        let outlet = self.by_name.entry(key).or_insert_with(|| Outlet {
            target: Arc::clone(target),
            is_optional,
            ros1: of_ros1(target, self.msg_paths),
            ros2: of_ros2(target, self.msg_paths),
        });
        let other = &outlet.target;
        ensure!(
            other.type_name == target.type_name,
            "{} is used as a {} too",
            target.name,
            other.type_name
        );
        ensure!(
            other.is_latched == target.is_latched,
            "{} is `latched` in only some of its uses",
            target.name
        );
        Ok(outlet)
    }

    pub fn finish(self) -> Vec<Arc<Outlet>> {
        self.by_name.into_values().map(Arc::new).collect()
    }
}
