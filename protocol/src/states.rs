//! States and kinds, spelled the same in JSON, in the database and on the command line.

macro_rules! words {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        #[cfg_attr(feature = "sqlx", derive(sqlx::Type), sqlx(type_name = "text", rename_all = "snake_case"))]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case", ascii_case_insensitive)]
        pub enum $name { $($(#[$variant_doc])* $variant),* }

        impl $name {
            pub fn as_str(self) -> &'static str {
                self.into()
            }
        }
    )*};
}
pub(crate) use words;

words! {
    RunStatus { AwaitingApproval, Running, Passed, Failed, Cancelled }

    CellStatus {
        /// For its needs, or for approval.
        Waiting,
        Queued,
        Running,
        Passed,
        Failed,
        TimedOut,
        /// The infrastructure failed, not the code.
        Errored,
        NoRunner,
        /// A need did not pass.
        Blocked,
        Cancelled,
        Waived,
    }

    AttemptStatus { Running, Passed, Failed, TimedOut, Errored, Cancelled }

    Finding { New, Preexisting, Flaky, Infrastructure, Unknown }

    /// What started a run.
    RunEvent {
        PullRequest,
        MergeGroup,
        Push,
        Pick,
        Manual,
        Schedule,
        /// Tries another run's failed cells on its base.
        Baseline,
        /// One step of a search for the commit that broke a cell.
        Bisect,
    }

    Role { Admin, Maintainer, Viewer, Worker }
}

impl RunStatus {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::AwaitingApproval | Self::Running)
    }
}

impl CellStatus {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Waiting | Self::Queued | Self::Running)
    }

    /// Whether a required cell in this state lets the gate pass.
    pub fn satisfies_gate(self) -> bool {
        matches!(self, Self::Passed | Self::Waived)
    }

    /// Whether its script ran and did not pass.
    pub fn is_script_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut)
    }
}

impl RunEvent {
    /// Whether such a run writes the gate.
    pub fn gates(self) -> bool {
        matches!(self, Self::PullRequest | Self::MergeGroup)
    }
}
