import type { Alert, AlertQuery, AlertSettings, NewSilence, Silence } from "../alerts/model/alert.ts";
import type { Channel, ChannelInput, Delivery, DeliveryQuery } from "../alerts/model/channel.ts";
import type { Page, PageQuery } from "../platform/model/paging.ts";

export interface AlertsApi {
  listAlerts(query: AlertQuery): Promise<Page<Alert>>;
  getAlertSettings(): Promise<AlertSettings>;
  setAlertSettings(settings: AlertSettings): Promise<AlertSettings>;

  listChannels(query: PageQuery): Promise<Page<Channel>>;
  getChannel(channelId: number): Promise<Channel>;
  addChannel(channel: ChannelInput): Promise<Channel>;
  /** Replaces all of it, except the secrets that are left out. */
  replaceChannel(channelId: number, channel: ChannelInput): Promise<Channel>;
  /** Its deliveries go with it. */
  removeChannel(channelId: number): Promise<void>;
  /** Tries once, and answers when that has ended. */
  testChannel(channelId: number): Promise<Delivery>;

  listDeliveries(query: DeliveryQuery): Promise<Page<Delivery>>;
  /** Makes a pending or failed delivery due now. */
  retryDelivery(deliveryId: number): Promise<Delivery>;
  /** Gives a pending or failed delivery up for good. */
  discardDelivery(deliveryId: number): Promise<Delivery>;
  retryFailedDeliveries(channelId: number): Promise<Channel>;
  discardFailedDeliveries(channelId: number): Promise<Channel>;

  /** Those in force, the first to end first. */
  listSilences(query: PageQuery): Promise<Page<Silence>>;
  addSilence(silence: NewSilence): Promise<Silence>;
  endSilence(silenceId: number): Promise<void>;
}
