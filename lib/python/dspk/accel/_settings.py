"""What install() and profile() have asked for."""

from typing import Literal, get_args

from ._profile import Profile

When = Literal["faster", "always", "never"]
WHEN = get_args(When)


class Settings:
    __slots__ = ("device", "profile", "sees_small", "when")

    def __init__(self) -> None:
        self.change("auto", "faster", None)

    def change(self, device: str, when: When, profile: Profile | None) -> None:
        self.device, self.when, self.profile = device, when, profile
        self.sees_small = when == "always" or profile is not None


settings = Settings()
