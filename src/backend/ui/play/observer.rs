//! Reads the screen until it has settled or changed, and notices when the app ends.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::outcome::Stop;
use crate::backend::ui::driver::{AppState, Driver, Input};
use crate::backend::ui::screen::Screen;
use crate::backend::ui::screen::changes::{Animated, ChangeKind, Edit, has_same_layout};
use crate::backend::ui::screen::refs::Shown;
use crate::backend::ui::watched_app::WatchedApp;
use crate::os::clock;

/// How long a failed or empty read is tried again. Both happen while one app replaces another.
const READ_TIMEOUT: Duration = Duration::from_secs(3);
/// What still moves after this long is taken to be an animation.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(3);
/// How many seconds a clock on the screen may lag.
const CLOCK_LAG: f64 = 2.0;
/// The first repeat comes at once, since a read takes time itself.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub struct Observer<'a> {
    pub driver: &'a mut Driver,
    app: &'a mut WatchedApp,
    stop: &'a CancellationToken,
    /// The last screen that was read.
    pub screen: Arc<Screen>,
    /// Whether two reads have agreed on it.
    pub is_settled: bool,
    /// Whether it was read after the last input.
    pub is_current: bool,
    /// Whether a screen has been read, and whether Xcode then told of a crash.
    has_begun: bool,
    had_crashed: bool,
    pub(super) animated: Animated,
    /// When the screen was last read, and since when it has looked the same, in Unix seconds.
    read_at: f64,
    still_since: f64,
    /// How long the screen was seen to stay the same before its latest change.
    pub(super) stillness_before_change: Duration,
    /// Whether this page changed before the call's first input, or since the last reply.
    pub(super) is_restless: bool,
    /// Whether the call began on the very screen of the last reply.
    pub(super) began_still: bool,
    has_sent_input: bool,
}

/// The time left for a wait, and the growing pauses between its reads.
pub struct Wait {
    deadline: Instant,
    pause: Duration,
}

impl Wait {
    pub fn up_to(limit: Duration) -> Self {
        Self { deadline: Instant::now() + limit, pause: Duration::ZERO }
    }
}

impl<'a> Observer<'a> {
    pub fn new(
        driver: &'a mut Driver,
        app: &'a mut WatchedApp,
        stop: &'a CancellationToken,
    ) -> Self {
        Self {
            driver,
            app,
            stop,
            screen: Arc::default(),
            is_settled: false,
            is_current: false,
            has_begun: false,
            had_crashed: false,
            animated: Animated::default(),
            read_at: 0.0,
            still_since: 0.0,
            stillness_before_change: Duration::ZERO,
            is_restless: false,
            began_still: false,
            has_sent_input: false,
        }
    }

    /// The first read of a call. The screen of the last reply counts as the read before it.
    pub async fn read_first(&mut self, shown: &Shown) -> Result<(), Stop> {
        self.read().await?;
        self.is_settled = shown.is_same_as(&self.screen);
        self.began_still = self.is_settled;
        self.is_restless = !self.is_settled && shown.time.is_some();
        self.still_since = shown.time.filter(|_| self.is_settled).unwrap_or(self.read_at);
        Ok(())
    }

    pub async fn read(&mut self) -> Result<(), Stop> {
        let mut wait = Wait::up_to(READ_TIMEOUT);
        loop {
            let read =
                self.stop.run_until_cancelled(self.driver.read()).await.ok_or(Stop::Cancelled)?;
            let problem = match read {
                Ok(screen) if !screen.bounds.is_empty() => {
                    self.note(screen);
                    None
                }
                Ok(_) => Some("the simulator lists no elements, so its accessibility is off\nRestart the simulator: shut it down, then `run` the app again.".to_owned()),
                Err(error) => Some(format!("the screen could not be read\n{error:#}")),
            };
            let front = problem.is_none().then_some(&*self.screen);
            if self.has_begun {
                // Xcode goes on saying `Crashed` of its last launch, after the app was started again.
                let is_new_crash =
                    self.driver.app_state() == AppState::Crashed && !self.had_crashed;
                if self.app.has_ended(front).await || is_new_crash {
                    return Err(Stop::AppEnded);
                }
            } else if let Some(first) = front {
                self.app.choose(first).await;
                if self.app.is_own && self.app.has_ended(front).await {
                    return Err(Stop::AppEnded);
                }
                (self.has_begun, self.had_crashed) =
                    (true, self.driver.app_state() == AppState::Crashed);
            }
            let Some(problem) = problem else { return Ok(()) };
            if !self.pause(&mut wait).await? {
                self.is_current = false;
                return Err(Stop::Unverified(problem));
            }
        }
    }

    fn note(&mut self, screen: Screen) {
        let (has_changed, now) = (self.differs_from(&screen), clock::now());
        if has_changed {
            self.stillness_before_change =
                Duration::try_from_secs_f64(self.read_at - self.still_since).unwrap_or_default();
            self.still_since = now;
            self.is_restless |= !self.has_sent_input;
        }
        self.is_settled = self.is_current && !has_changed;
        (self.screen, self.is_current, self.read_at) = (Arc::new(screen), true, now);
    }

    /// Pauses and reads again. `false` means that the time is up.
    pub async fn read_again(&mut self, wait: &mut Wait) -> Result<bool, Stop> {
        let has_time = self.pause(wait).await?;
        if has_time {
            self.read().await?;
        }
        Ok(has_time)
    }

    /// Reads until two reads agree.
    pub async fn settle(&mut self) -> Result<(), Stop> {
        let mut previous = self.screen.clone();
        if !self.is_settled {
            self.read().await?;
        }
        let mut wait = Wait::up_to(SETTLE_TIMEOUT);
        let mut counted = HashSet::new();
        while !self.is_settled {
            let mut counting = HashSet::new();
            let change = self.animated.change(&previous, &self.screen);
            for edit in
                change.iter().filter(|it| it.kind <= ChangeKind::Symbols).flat_map(|it| &it.edits)
            {
                if counted.contains(&edit.key()) {
                    self.animated.add(edit);
                }
                counting.insert(edit.key());
            }
            let earlier = std::mem::replace(&mut previous, self.screen.clone());
            counted = counting;
            if !self.read_again(&mut wait).await? {
                self.ignore(&earlier, |_| true);
                self.is_settled = true;
            }
        }
        Ok(())
    }

    /// Settles after a change whose evidence is a value. One read is enough if nothing has moved.
    pub async fn settle_if_moved(&mut self, before: &Screen) -> Result<(), Stop> {
        self.is_settled |= has_same_layout(before, &self.screen);
        self.settle().await
    }

    /// Sends an input, once. It is not interrupted, since that could leave a finger on the screen.
    pub async fn send(&mut self, input: Input<'_>) -> Result<(), Stop> {
        self.before_input()?;
        let Err(error) = self.driver.send(&input).await else { return Ok(()) };
        Err(match self.app.has_ended(None).await {
            true => Stop::AppEnded,
            false => Stop::Unverified(format!(
                "the input may not have arrived, and was not sent again\n{error:#}"
            )),
        })
    }

    pub fn before_input(&mut self) -> Result<(), Stop> {
        if self.stop.is_cancelled() {
            return Err(Stop::Cancelled);
        }
        (self.is_settled, self.is_current, self.has_sent_input) = (false, false, true);
        Ok(())
    }

    pub fn differs_from(&self, other: &Screen) -> bool {
        self.animated.differ(&self.screen, other)
    }

    /// From now on ignores the changes since an `earlier` screen for which `is_own` holds.
    pub(super) fn ignore(&mut self, earlier: &Screen, is_own: impl Fn(&Edit) -> bool) {
        self.animated.add_between(earlier, &self.screen, is_own);
    }

    pub(super) fn still_since(&self) -> f64 {
        self.still_since
    }

    /// The minute that a clock showed at the last read, at the earliest and at the latest.
    pub(super) fn minutes(&self) -> [u64; 2] {
        [self.read_at - CLOCK_LAG, self.read_at].map(|time| time as u64 / 60)
    }

    async fn pause(&self, wait: &mut Wait) -> Result<bool, Stop> {
        let left = wait.deadline.saturating_duration_since(Instant::now());
        if !wait.pause.is_zero() {
            self.sleep(wait.pause.min(left)).await?;
        }
        wait.pause = (wait.pause * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        Ok(!left.is_zero())
    }

    pub(super) async fn sleep(&self, time: Duration) -> Result<(), Stop> {
        self.stop.run_until_cancelled(tokio::time::sleep(time)).await.ok_or(Stop::Cancelled)
    }
}
