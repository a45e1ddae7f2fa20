//! All running properties, and the earliest of their deadlines.

use std::ops::Deref;
use std::time::Duration;

use rosmon_event::{Event, EventKind, Origin, Rows, Subject, Time};

use crate::logic::Stride;
use crate::property::{RunningProperty, Skim};
use crate::routes::Routes;
use crate::shared::Shared;
use crate::slot::Slot;
use crate::variables::Variables;

pub struct Properties {
    all: Vec<RunningProperty>,
    routes: Routes,
    /// No property has a deadline before this.
    next_deadline: Time,
    /// The indices of those that have a polled test.
    polled: Vec<usize>,
    /// For each, when its lull is to be reviewed. Anything that moves it makes that due at once.
    lull_reviews: Vec<Time>,
}

impl Deref for Properties {
    type Target = [RunningProperty];

    fn deref(&self) -> &[RunningProperty] {
        &self.all
    }
}

impl Properties {
    pub fn new(all: Vec<RunningProperty>, variables: &Variables) -> Self {
        Self {
            polled: (0..all.len())
                .filter(|&it| all[it].is_polled(variables))
                .collect(),
            lull_reviews: vec![Time::MIN; all.len()],
            all,
            routes: Routes::default(),
            next_deadline: Time::MAX,
        }
    }

    #[inline]
    pub fn next_deadline(&self) -> Time {
        self.next_deadline
    }

    #[inline]
    pub fn are_polled(&self) -> bool {
        !self.polled.is_empty()
    }

    /// It takes a `dyn`, since it has many callers and none of them runs for each event.
    pub fn for_each(
        &mut self,
        shared: &mut Shared,
        act: &mut dyn FnMut(&mut RunningProperty, &mut Shared),
    ) {
        self.next_deadline = Time::MAX;
        self.lull_reviews.fill(Time::MIN);
        for property in &mut self.all {
            act(property, shared);
            self.next_deadline = self.next_deadline.min(property.deadline());
        }
    }

    /// An event exactly at a deadline is in time, so only earlier ones pass.
    pub fn pass_deadlines_before(&mut self, now: Time, shared: &mut Shared) {
        while self.next_deadline.max(shared.now) < now {
            shared.set_time(self.next_deadline);
            self.for_each(shared, &mut |property, shared| {
                if property.deadline() <= shared.now {
                    property.wake(shared);
                }
            });
        }
        shared.set_time(now);
    }

    /// Has the polled tests run an instant before an event that comes at `now`.
    #[inline(never)]
    pub fn poll_before(&mut self, event: &Event<'_>, now: Time, shared: &mut Shared) {
        let instant = now - Duration::from_nanos(1);
        if instant < shared.now {
            return;
        }
        self.pass_deadlines_before(instant, shared);
        for &index in &self.polled {
            let property = &mut self.all[index];
            property.poll_before(event, instant);
            self.next_deadline = self.next_deadline.min(property.deadline());
        }
    }

    /// Says whether any has changed, and when the next is due.
    pub fn review_lulls(&mut self, variables: &Variables) -> (bool, Time) {
        let (mut has_any_changed, mut next) = (false, Time::MAX);
        for (property, due) in self.all.iter_mut().zip(&mut self.lull_reviews) {
            if *due <= variables.now() {
                let has_changed;
                (has_changed, *due) = property.review_lull(variables);
                has_any_changed |= has_changed;
            }
            next = next.min(*due);
        }
        (has_any_changed, next)
    }

    /// The index of each property that such an event steps.
    pub fn stepped_by(
        &mut self,
        event: &Event<'_>,
        variables: &Variables,
    ) -> impl Iterator<Item = usize> {
        let route = self.routes.of(event, &self.all, variables);
        route.steps.iter().map(|(index, _)| *index)
    }

    pub fn are_concerned_by(&mut self, event: &Event<'_>, variables: &Variables) -> bool {
        let route = self.routes.of(event, &self.all, variables);
        !route.steps.is_empty() || !route.updates.is_empty()
    }

    /// Takes in bulk as many of the first `times` of the rows as bring no news, and says how many.
    /// `reach` moves the time on to the last of them.
    pub fn skim(
        &mut self,
        (rows, times): (Rows<'_>, &[Time]),
        shared: &mut Shared,
        reach: impl FnOnce(Time, &mut Shared),
    ) -> Option<usize> {
        let (route, variables) = (
            self.routes.of(rows.event, &self.all, &shared.variables),
            &shared.variables,
        );
        let is_given = |slot: &Slot| {
            variables
                .plain_field(*slot)
                .and_then(|it| rows.column(it))
                .is_some()
        };
        (route.sampled.is_empty() && route.updates.iter().all(is_given)).then_some(())?;
        let skims = route
            .steps
            .iter()
            .map(|step| self.all[step.0].begin_skim(step, rows, variables));
        let mut skims: Vec<_> = skims.collect::<Option<_>>()?;
        let mut taken = 0;
        for all in times.chunks(Stride::MAX_STEPS) {
            let foresee = |length, skim: &mut Skim<'_>| {
                self.all[skim.index].foresee(skim, taken, &all[..length], rows.event)
            };
            let length = skims.iter_mut().fold(all.len(), foresee);
            for skim in skims.iter().filter(|_| length > 0) {
                self.all[skim.index].take_stride(skim, taken, &all[..length], rows.event);
            }
            taken += length;
            if length < all.len() {
                break;
            }
        }
        rows.with_event(taken.checked_sub(1)?, |event| {
            reach(event.time, shared);
            shared.variables.update(&route.updates, event);
            for skim in &skims {
                let property = &mut self.all[skim.index];
                property.end_skim(skim, event, shared);
                self.next_deadline = self.next_deadline.min(property.deadline());
            }
        });
        Some(taken)
    }

    /// Updates the variables that the event feeds, and steps the properties that it concerns.
    #[inline]
    pub fn step(&mut self, event: &Event<'_>, shared: &mut Shared) {
        // Each message is received too, which few rules ask about.
        if event.kind == EventKind::Receive
            && !self.routes.leads_from_receive(&self.all, &shared.variables)
        {
            return shared.variables.update(&[], event);
        }
        let route = self.routes.of(event, &self.all, &shared.variables);
        // A recap gives a parameter its value back, and changes no other variable.
        let is_of_param = event.kind.subject() == Some(Subject::Param);
        let updates = if event.origin == Origin::Recap && !is_of_param {
            &[][..]
        } else {
            &route.updates
        };
        let is_in_gap = !shared.gaps.is_empty();
        if is_in_gap {
            for (index, _) in &route.steps {
                self.all[*index].allow_for_gaps(shared);
            }
        }
        for index in &route.sampled {
            self.all[*index].sample_margin(shared);
        }
        shared.variables.update(updates, event);
        // This one only says that a parameter is not set: nobody need have deleted it.
        let has_happened = (event.origin, event.kind) != (Origin::Recap, EventKind::DeleteParam);
        for (index, plan) in route.steps.iter().filter(|_| has_happened) {
            self.all[*index].step(event, plan, shared);
        }
        if is_in_gap {
            for &slot in updates {
                shared.variables.forget_if_hidden(slot);
            }
        }
        for (index, _) in &route.steps {
            let property = &mut self.all[*index];
            property.allow_for_gaps(shared);
            self.lull_reviews[*index] = Time::MIN;
            self.next_deadline = self.next_deadline.min(property.deadline());
        }
    }
}
