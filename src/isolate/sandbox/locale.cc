#include "isolate/sandbox/locale.h"

#include <unicode/locid.h>
#include <unicode/timezone.h>
#include <unicode/udata.h>
#include <unicode/uversion.h>

#include <array>
#include <memory>

namespace runsdk::internal {
namespace {

constexpr char kDefaultZone[] = "UTC";
constexpr char kDefaultLocale[] = "en-US";

bool SetZone(const std::string& name) {
  std::unique_ptr<icu::TimeZone> zone(
      icu::TimeZone::createTimeZone(icu::UnicodeString::fromUTF8(name)));
  // ICU gives this one for a name that it does not know.
  if (*zone == icu::TimeZone::getUnknown()) return false;
  icu::TimeZone::adoptDefault(zone.release());
  return true;
}

bool SetLocale(const std::string& tag) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Locale locale = icu::Locale::forLanguageTag(tag, status);
  if (U_FAILURE(status) != 0 || *locale.getISO3Language() == '\0') return false;
  icu::Locale::setDefault(locale, status);
  return U_SUCCESS(status) != 0;
}

}  // namespace

std::string StartIcu() {
  UErrorCode status = U_ZERO_ERROR;
  udata_setFileAccess(UDATA_NO_FILES, &status);
  SetZone(kDefaultZone);
  SetLocale(kDefaultLocale);
  UVersionInfo version;
  u_getVersion(version);
  std::array<char, U_MAX_VERSION_STRING_LENGTH> text{};
  u_versionToString(version, text.data());
  return text.data();
}

ZoneAndLocale::ZoneAndLocale() : zone_(kDefaultZone), locale_(kDefaultLocale) {}

std::optional<std::string> ZoneAndLocale::Set(v8::Isolate* isolate, const std::string& zone,
                                              const std::string& locale) {
  if (zone != zone_) {
    if (!SetZone(zone)) return "unknown time zone " + zone + "; use a name such as Europe/Berlin";
    zone_ = zone;
    // To detect the zone again would open files.
    isolate->DateTimeConfigurationChangeNotification(v8::Isolate::TimeZoneDetection::kSkip);
  }
  if (locale != locale_) {
    if (!SetLocale(locale)) return "unknown locale " + locale + "; use a tag such as de-DE";
    locale_ = locale;
    isolate->LocaleConfigurationChangeNotification();
  }
  return std::nullopt;
}

}  // namespace runsdk::internal
